// The samples of one event, as compressed columns. There are two kinds:
//
// - Stacks refer to a tree. A row's leaf is a frame there, and its stack and site are ordinals of
//   that frame. So a report of functions needs the tree's frames, but not its many nodes.
// - A summary has no stacks or sites. Its leaves are made by summary_leaf(), and it may tell what
//   a function weighs together with its callees.
//
// Rows may repeat a key, which is how a weight past 64 bits is kept.
#pragma once

#include "store/sqlite/format/levels.h"

typedef struct {
    uint32_t pid;
    uint32_t tid;
    uint32_t comm; // name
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
} BlobRow;

static inline uint32_t summary_leaf(uint32_t function, bool is_truncated)
{
    return function << 1 | is_truncated;
}

// Takes arrays of BlobTask and BlobRow.
GBytes *blob_pack(const GArray *tasks, const GArray *rows);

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
} BlobExtras;

// A blob that has been read. Its rows are sorted by leaf, and name only tasks that it has.
typedef struct {
    GArray *tasks; // BlobTask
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
} Blob;

Blob blob_new(void);
void blob_clear(Blob *blob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blob, blob_clear)

// Both replace the blob's content, which is empty after a failure.
bool blob_unpack(Sql *sql, Cursor packed, unsigned extras, Blob *blob);
bool blob_read(Sql *sql, int64_t id, unsigned extras, Blob *blob);
