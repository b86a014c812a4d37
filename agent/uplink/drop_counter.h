// How many batches a spool has ever dropped. Not thread-safe.
// The count is kept in the name of a file, ID.TOTAL.dropped. One atomic rename therefore both
// removes a batch and counts it, even if the agent is killed, and counting needs no free space.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int directory_fd; // borrowed
    uint64_t id;      // a random name for this count, chosen when the first batch is dropped
    uint64_t total;
    uint64_t total_on_disk;
} DropCounter;

// Loads the count if `name`, a file of the directory, holds one.
void drop_counter_load(DropCounter *counter, const char *name);

// Counts a batch that has no file.
void drop_counter_add(DropCounter *counter);

// Counts a batch and removes its file, whose content stays as `keep_as` unless that is NULL.
void drop_counter_drop_file(DropCounter *counter, const char *name, const char *keep_as);
