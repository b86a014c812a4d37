// Measures a fleet's database against its size limit and its disk. A quarter of the limit, up to
// 1 GiB, is kept for the write-ahead log, which every change has to pass through.
#pragma once

#include "store/sqlite/sql.h"

typedef struct {
    int64_t size_max; // bytes: the limit as it stands
    int64_t log_max;
    int64_t page_size;
    int64_t pages_max; // these three are of the database itself
    int64_t pages;
    int64_t pages_used;

    // Data expires early when the file is crowded, and batches are refused when it is full. The gap
    // between the two lets expiry catch up, and the space above full is left for maintenance jobs.
    bool is_crowded;
    bool is_full;
    bool is_disk_full; // the disk is short, and there are no freed pages to reuse

    int64_t spare_bytes; // what a job can add without passing the limit, or going further past it
    int64_t step; // how many rows a job may change, so as to fit in the log and delay no batch

    // After so many pages the log is moved into the database, and starts again. On a disk that is
    // short that is at once, since the log has to make do with the space that it has.
    int64_t checkpoint_pages;
    int64_t usual_log_pages;
} FileSpace;

// `size_max` is a Retention's. The disk's free space never lowers it.
FileSpace file_space_measure(Sql *sql, uint64_t size_max);

// Tells SQLite the log's limits, which change only if `checkpoint_pages` does. Call it
// outside a transaction.
void file_space_limit_log(Sql *sql, const FileSpace *space);

// The log must be emptied before more is written if it is long.
bool file_space_log_is_long(Sql *sql, const FileSpace *space);
