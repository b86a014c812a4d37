// How many batches a spool has ever dropped. Not thread-safe.
//
// The count is the name of a file, ID.TOTAL.dropped. So one rename both takes a batch away and
// counts it, whenever the agent is killed, and counting needs no free space.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int directory_fd; // borrowed
    uint64_t id;      // random, from the first drop on
    uint64_t total;
    uint64_t total_on_disk;
} Drops;

// Takes up the count if `name`, a file of the directory, holds one.
void drops_adopt(Drops *drops, const char *name);

// Counts a batch that has no file.
void drops_count(Drops *drops);

// Counts a batch and removes its file, whose content stays as `keep_as` unless that is NULL.
void drops_take(Drops *drops, const char *name, const char *keep_as);
