// Keeps a fleet's files within their size: a quarter of it, up to 1 GiB, is for the log.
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
} Room;

// `size_max` is a Retention's. The disk's free space never lowers it.
Room room_measure(Sql *sql, uint64_t size_max);

// Whether something should expire early. Batches are refused only later, and jobs later still.
bool room_is_crowded(const Room *room);
bool room_is_full(const Room *room);

// Whether a batch must wait for the disk: that is short, and there are no freed pages to reuse.
bool room_disk_is_full(const Room *room);

// What a job can add without passing the limit, or making a file that is past it larger.
int64_t room_spare_bytes(const Room *room);

// How many rows a job may change at once, so as to fit in the log and keep no batch waiting.
int64_t room_step(const Room *room);

// After how many pages the log is moved into the database, and starts again from its beginning.
int64_t room_checkpoint_pages(const Room *room);

// Tells SQLite the log's limits, which change only if room_checkpoint_pages() does. Call it outside
// a transaction.
void room_enforce(Sql *sql, const Room *room);

// Whether the log must be emptied before more is written; and the attempt, which readers can foil.
bool room_log_is_long(Sql *sql, const Room *room);
void room_empty_log(Sql *sql);
