// The table `terms`: all text, under ids that are hashes of it. So aggregators agree on every id
// without a word to each other, and what an id stands for never changes.
#pragma once

#include "store/clickhouse/client/cluster.h"

// These numbers, the parts and the hash are stored.
typedef enum {
    ENTRY_NAME,      // of a host, a thread, a capture or a build; or a notice
    ENTRY_EVENT,     // name, unit
    ENTRY_HOST_INFO, // as below, and then each label's key and value
    ENTRY_FUNCTION,  // as below
    ENTRY_PROGRAM,   // exe, build id, cgroup, container, unit
    ENTRY_SOURCE,    // build id, source file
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
    FUNCTION_KIND,
    FUNCTION_DSO,
    FUNCTION_NAME,     // or, if it has a start, what follows dso+0xSTART
    FUNCTION_BUILD_ID, // these two only if it has no symbol
    FUNCTION_START,
    FUNCTION_PARTS,
};

// The lowest bits of a function's id tell the shards what they need to know of it.
enum {
    ID_INLINED = 1,
    ID_UNNAMED = 2,
    ID_UNKNOWN_FUNCTION =
        4, // has no entry; it is put above a stack that starts with inlined frames
};

// 0 if every part is empty.
uint64_t entry_id(EntryKind sort, const char *const *parts, size_t count);
uint64_t name_id(const char *name);

// `day` is the last on which anything uses it.
void entry_put(GString *rows, EntryKind sort, uint64_t id, int64_t day, const char *const *parts,
               size_t count);

// Remembers the cluster dictionary that it has read.
typedef struct ClusterDictionary ClusterDictionary;

ClusterDictionary *cluster_dictionary_new(Cluster *cluster);
void cluster_dictionary_free(ClusterDictionary *dictionary);

// Forgets them if they have grown many. What it has given out is then gone.
void cluster_dictionary_trim(ClusterDictionary *dictionary);

// Reads many at once, which is far quicker than each by itself.
void cluster_dictionary_load(ClusterDictionary *dictionary, EntryKind sort, const Ids *ids);

// Reads all of a sort that are of use from a moment on, and gives their ids.
Ids *cluster_dictionary_list(ClusterDictionary *dictionary, EntryKind sort, int64_t since_ns);

// Makes known a entry that may not be stored.
uint64_t cluster_dictionary_invent(ClusterDictionary *dictionary, EntryKind sort,
                                   const char *const *parts, size_t count);

// All the parts of its sort, and then NULL. They are empty for the id 0, and after a failure.
const char *const *cluster_dictionary_parts(ClusterDictionary *dictionary, EntryKind sort,
                                            uint64_t id);
HostInfo cluster_dictionary_host_info(ClusterDictionary *dictionary, uint64_t id);
