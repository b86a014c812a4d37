// The table `terms`: all text, under ids that are hashes of it. So aggregators agree on every id
// without talking to each other, and what an id stands for never changes.
#pragma once

#include "store/clickhouse/client/cluster.h"
#include "store/entries.h"

// These numbers, the order of the parts and the hash are part of the stored format.
typedef enum {
    ENTRY_NAME,      // of a host, a capture or a build; a notice; or a thread's entry
    ENTRY_EVENT,     // name, unit
    ENTRY_HOST_INFO, // as below, and then each label's key and value
    ENTRY_FUNCTION,  // as below
    ENTRY_PROGRAM,   // as in entries.h
    ENTRY_SOURCE,    // as below
} EntryKind;

enum {
    HOST_INFO_HOST,
    HOST_INFO_KERNEL,
    HOST_INFO_CPU_MODEL,
    HOST_INFO_VERSION,
    HOST_INFO_CPU_COUNT,
    HOST_INFO_OF_COMMAND, // "1" or ""
    HOST_INFO_LABELS,
};

enum {
    FUNCTION_KIND, // a digit, and then its language
    FUNCTION_DSO,
    FUNCTION_NAME,     // or, if it has a start, what follows dso+0xSTART
    FUNCTION_BUILD_ID, // these two only if it has no symbol
    FUNCTION_START,
    FUNCTION_PARTS,
};

// A sample's own line and address are columns of its row, so only a call has the last two parts.
// Parts that are missing at the end are 0.
enum {
    SOURCE_BUILD_ID,
    SOURCE_FILE,
    SOURCE_START_LINE,
    SOURCE_LINE,
    SOURCE_ADDRESS,
    SOURCE_PARTS,
};

// The lowest bits of a function's id tell the shards what they need to know of it.
enum {
    ID_INLINED = 1,
    ID_UNNAMED = 2,
    ID_UNKNOWN_FUNCTION = 4, // has no entry; the caller of a stack that starts with inlined frames
};

// 0 if every part is empty.
uint64_t entry_id(EntryKind kind, const char *const *parts, size_t count);
uint64_t name_id(const char *name);

// Remembers the entries that it has read.
typedef struct ClusterDictionary ClusterDictionary;

ClusterDictionary *cluster_dictionary_new(Cluster *cluster);
void cluster_dictionary_free(ClusterDictionary *dictionary);

// Forgets the entries if they take much memory, which frees all the text that it has returned.
void cluster_dictionary_trim(ClusterDictionary *dictionary);

// Reads many at once, which is far quicker than each by itself.
void cluster_dictionary_load(ClusterDictionary *dictionary, EntryKind kind, const Ids *ids);

// Reads all entries of a kind that are in use from a moment on, and gives their ids.
Ids *cluster_dictionary_list(ClusterDictionary *dictionary, EntryKind kind, int64_t since_ns);

// Makes an entry known without reading it, since it may not be stored.
uint64_t cluster_dictionary_invent(ClusterDictionary *dictionary, EntryKind kind,
                                   const char *const *parts, size_t count);

// All the parts of its kind, and then NULL. They are empty for the id 0, and after a failure.
const char *const *cluster_dictionary_parts(ClusterDictionary *dictionary, EntryKind kind,
                                            uint64_t id);
HostInfo cluster_dictionary_host_info(ClusterDictionary *dictionary, uint64_t id);
const char *cluster_dictionary_name(ClusterDictionary *dictionary, uint64_t id);
