// Counter readings, and their scaling for the time in which a counter had no slot on the PMU.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The first four are in the order in which the kernel writes them.
typedef struct {
    uint64_t raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
    uint64_t value; // raw, scaled
} EventReading;

// Adds the growth of one descriptor to its place's reading. The descriptors of a thread are all
// enabled at once but run in turn, as it moves between CPUs or kinds of core.
void reading_add_in_turn(EventReading *place, const EventReading *now, const EventReading *before);

// The same for descriptors that run side by side, each on a PMU of its own. It scales the growth.
void reading_add_in_parallel(EventReading *place, const EventReading *now,
                             const EventReading *before);

// Limits the times of a counter on one CPU to the time that has passed. If a task joins a cgroup
// just as its counters open, the kernel can add the machine's uptime to both their times.
void reading_limit_time(EventReading *place, uint64_t elapsed_ns);

// Sets `value`. Scale each interval by itself: the share of time counted changes.
void reading_scale(EventReading *place, bool can_multiplex);

void reading_add(EventReading *total, const EventReading *place);

// Rounds to the nearest whole number, and stops at the largest.
uint64_t reading_multiply_count(uint64_t count, double factor);

// False if the counter wanted to run and never did.
bool reading_was_counted(const EventReading *reading);
