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
    int64_t disk_free; // bytes, less those that the log has yet to move into the database
} FileSpace;

// `size_max` is a Retention's. The disk's free space never lowers it.
FileSpace file_space_measure(Sql *sql, uint64_t size_max);

// Data expires early when the file is crowded, and batches are refused when it is full. The gap
// between the two lets expiry catch up, and the space above full is left for maintenance jobs.
bool file_space_is_crowded(const FileSpace *space);
bool file_space_is_full(const FileSpace *space);

// Whether a batch must wait for the disk: that is short, and there are no freed pages to reuse.
bool file_space_disk_is_full(const FileSpace *space);

// What a job can add without passing the limit, or making a file that is past it larger.
int64_t file_space_spare_bytes(const FileSpace *space);

// How many rows a job may change at once, so as to fit in the log and keep no batch waiting.
int64_t file_space_step(const FileSpace *space);

// After how many pages the log is moved into the database, and starts again from its beginning.
int64_t file_space_checkpoint_pages(const FileSpace *space);

// Tells SQLite the log's limits, which change only if file_space_checkpoint_pages() does. Call it
// outside a transaction.
void file_space_limit_log(Sql *sql, const FileSpace *space);

// The log must be emptied before more is written if it is long.
bool file_space_log_is_long(Sql *sql, const FileSpace *space);
