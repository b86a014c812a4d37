// Keeps a fleet's files within their size: a quarter of it, up to 1 GiB, is for the log.
#pragma once

#include "aggregator/store/sqlite/sql.h"

typedef struct {
    int64_t size_max; // bytes: the limit as it stands
    int64_t log_max;
    int64_t page_size;
    int64_t pages_max; // these three are of the database itself
    int64_t pages;
    int64_t pages_used;
} Room;

// `size_max` is a Retention's. The file system may leave less.
Room room_measure(Sql *sql, uint64_t size_max);

// Whether something should expire early. Batches are refused only later, and chores later still.
bool room_is_crowded(const Room *room);
bool room_is_full(const Room *room);

// What a chore can add without passing the limit, or making a file that is past it larger.
int64_t room_spare_bytes(const Room *room);

// How many rows a chore may change at once, so as to fit in the log and keep no batch waiting.
int64_t room_step(const Room *room);

// Tells SQLite the log's limits. Call it outside a transaction.
void room_enforce(Sql *sql, const Room *room);

// Whether the log must be emptied before more is written; and the attempt, which readers can foil.
bool room_log_is_long(Sql *sql, const Room *room);
void room_empty_log(Sql *sql);
