// The table `terms`: all text, under ids that are hashes of it. So aggregators agree on every id
// without a word to each other, and what an id stands for never changes.
#pragma once

#include "store/clickhouse/client/cluster.h"

// These numbers, the parts and the hash are stored.
typedef enum {
    TERM_NAME,     // of a host, a thread, a capture or a build; or a notice
    TERM_EVENT,    // name, unit
    TERM_ORIGIN,   // as below, and then each label's key and value
    TERM_FUNCTION, // as below
    TERM_PROGRAM,  // exe, build id, cgroup, container, unit
    TERM_SOURCE,   // build id, source file
} TermSort;

enum {
    ORIGIN_HOST,
    ORIGIN_KERNEL,
    ORIGIN_CPU_MODEL,
    ORIGIN_VERSION,
    ORIGIN_CPU_COUNT,
    ORIGIN_OF_COMMAND, // "1" or ""
    ORIGIN_LABELS,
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
    ID_UNKNOWN_FUNCTION = 4, // has no term; it is put above a stack that starts with inlined frames
};

// 0 if every part is empty.
uint64_t term_id(TermSort sort, const char *const *parts, size_t count);
uint64_t name_id(const char *name);

// `day` is the last on which anything uses it.
void term_put(GString *rows, TermSort sort, uint64_t id, int64_t day, const char *const *parts,
              size_t count);

// Remembers the terms that it has read.
typedef struct Terms Terms;

Terms *terms_new(Cluster *cluster);
void terms_free(Terms *terms);

// Forgets them if they have grown many. What it has given out is then gone.
void terms_trim(Terms *terms);

// Reads many at once, which is far quicker than each by itself.
void terms_load(Terms *terms, TermSort sort, const Ids *ids);

// Reads all of a sort that are of use from a moment on, and gives their ids.
Ids *terms_list(Terms *terms, TermSort sort, int64_t since_ns);

// Makes known a term that may not be stored.
uint64_t terms_invent(Terms *terms, TermSort sort, const char *const *parts, size_t count);

// All the parts of its sort, and then NULL. They are empty for the id 0, and after a failure.
const char *const *terms_parts(Terms *terms, TermSort sort, uint64_t id);
Origin terms_origin(Terms *terms, uint64_t id);
