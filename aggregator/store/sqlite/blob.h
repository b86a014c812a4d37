// The samples of one event in one batch, as compressed columns that refer to a stored tree.
#pragma once

#include "aggregator/store/sqlite/sql.h"

typedef struct {
    uint32_t pid;
    uint32_t tid;
    uint32_t program;
} BlobTask;

typedef struct {
    uint32_t node;
    uint32_t site; // its ordinal in the node's function; 0 if unknown
    uint32_t task; // an index of the blob's tasks
    uint64_t count;
    uint64_t weight;
} BlobRow;

typedef struct {
    GArray *tasks; // BlobTask
    GArray *rows;  // BlobRow
} Blob;

Blob blob_new(void);
void blob_clear(Blob *blob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Blob, blob_clear)

// Sorts the rows by node, stores the blob and gives its id.
int64_t blob_write(Sql *sql, Blob *blob);

// Replaces the blob's content. After success its rows name only tasks that it has, and nodes from 1
// to `node_count`.
bool blob_read(Sql *sql, int64_t id, uint32_t node_count, Blob *blob);
