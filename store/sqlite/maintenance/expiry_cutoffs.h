// Decides what expires next: by its age, or early when the store is crowded.
#pragma once

#include "store/sqlite/format/levels.h"

// Not a mark: captures that start before the moment go, and nothing is remembered of that.
#define EXPIRY_OF_CAPTURES MARK_COUNT

// A mark that is to be raised: a tier's cutoff, or MARK_RECEIPTS. `moment_ns` is 0 if none is.
typedef struct {
    int mark;
    int64_t moment_ns;
} Expiry;

Expiry expiry_by_age(Sql *sql, const Retention *retention, int64_t now_ns);
Expiry expiry_for_room(Sql *sql, const Retention *retention, int64_t size_max, int64_t now_ns);

// From then on queries pass over what is before a tier's cutoff, and sweeps remove it. Receipts
// go at once, but only so many.
void expiry_apply(Sql *sql, Expiry expiry, int64_t step);
