// The samples of one event, as compressed columns. There are two kinds:
//
// - Stacks refer to a tree. A row's leaf is a frame there, and its stack and site are ordinals of
//   that frame. So a report of functions needs the tree's frames, but not its many nodes.
// - A summary has no stacks or sites. Its leaves are made by summary_leaf(), and it may tell what
//   a function weighs together with its callees.
//
// The stacks of a batch also tell where each frame called the next. Nearly every caller calls a
// given callee from one place, so a row lists only the calls that are not the tree's first between
// their two frames. Rows share the starts of those lists.
//
// Rows may repeat a key, which is how a weight past 64 bits is kept.
#pragma once

#include "store/sqlite/format/levels.h"

typedef struct {
    uint32_t pid;
    uint32_t tid;
    uint32_t thread; // name: as in TaskEntries
    uint32_t program;
} BlobTask;

typedef struct {
    uint32_t leaf;
    uint32_t stack;
    uint32_t site; // 0 if unknown
    uint32_t task; // an index of the blob's tasks
    uint64_t samples;
    uint64_t weight;
    uint64_t children_samples;
    uint64_t children_weight;
    uint32_t calls; // a list of calls
} BlobRow;

// A list of calls is one of these two, or else CALLS_LISTED plus the index of its last BlobCall.
enum {
    CALLS_UNKNOWN, // the stack has no call sites
    CALLS_USUAL,   // all have the ordinal 1
    CALLS_LISTED,
};

typedef struct {
    uint32_t previous; // the list of the calls above it
    uint32_t depth;    // of the callee, where a root has 1
    uint32_t ordinal;
} BlobCall;

static inline uint32_t summary_leaf(uint32_t function, bool is_truncated)
{
    return function << 1 | is_truncated;
}

// Takes arrays of BlobTask, BlobRow and BlobCall. The last is NULL if no row has call sites.
GBytes *blob_pack(const GArray *tasks, const GArray *rows, const GArray *calls);

// A blob's id holds its tier and its time, so that blobs which expire together lie together, and a
// window need only keep the serial.
int64_t blob_id(Tier tier, int64_t start_ns, uint32_t serial);

// Stores a packed blob and gives its serial, which is never 0.
uint32_t blob_store(Sql *sql, Tier tier, int64_t start_ns, GBytes *packed);

// The columns that are read only on request; the others then hold nothing of use.
typedef enum {
    BLOB_STACKS = 1,
    BLOB_SITES = 2,
    BLOB_CHILDREN = 4,
    BLOB_ONLY_TASKS = 8, // and no rows at all
    BLOB_CALLS = 16,
} BlobExtras;

// A blob that has been read. Its rows are sorted by leaf, and name only tasks and lists of calls
// that it has.
typedef struct {
    GArray *tasks;        // BlobTask
    GArray *listed_calls; // BlobCall
    size_t count;
    size_t room;
    uint64_t *leaf; // each fits in 32 bits
    uint64_t *stack;
    uint64_t *site;
    uint64_t *task;
    uint64_t *samples;
    uint64_t *weight;
    uint64_t *children_samples;
    uint64_t *children_weight;
    uint64_t *calls;
} Blob;

Blob blob_new(void);
void blob_clear(Blob *blob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blob, blob_clear)

// Both replace the blob's content, which is empty after a failure.
bool blob_unpack(Sql *sql, Cursor packed, unsigned extras, Blob *blob);
bool blob_read(Sql *sql, int64_t id, unsigned extras, Blob *blob);
