// The two sides of a diff, and the terms on which their weights can be compared.
#pragma once

#include "query/compare/common/query_source.h"

typedef enum {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
} Side;

// Further tables of a side's selection, which extra_tables.h fetches where they are needed.
typedef enum {
    TABLE_HOST_SUBSETS, // by those of the keys that describe a host, with the shares of every row
    TABLE_TIMELINE,     // by all the keys and then by time
    TABLE_INTERRUPTS,   // of the stacks that pass through an interrupt, whatever the focus
    TABLE_FOCUS_OR_INTERRUPTS, // of the stacks that pass through the focus or an interrupt
    TABLE_COUNT,
} ExtraTable;

typedef struct {
    const QuerySource *sources[SIDE_COUNT];
    Pfleet__Query queries[SIDE_COUNT];
    Pfleet__Reply *replies[SIDE_COUNT];             // every profile has the shares of its total
    Pfleet__Reply *tables[SIDE_COUNT][TABLE_COUNT]; // each may be NULL

    // The base has a selector or a focus of its own. A host without samples on one side may then
    // just not be selected there, and must not count as idle.
    bool selects_apart;

    // The base has events of its own, so the first of one side goes with the first of the other.
    bool events_differ;
} Sides;

// One event on both sides.
typedef struct {
    const Sides *sides;
    const Pfleet__Profile *profiles[SIDE_COUNT];
} EventPair;

Pfleet__Basis sides_basis(const Sides *sides);

// Whether, on both sides, the key has one value for all of a host's samples at any moment. "kernel"
// does, and so does a label that no process has.
bool sides_key_describes_host(const Sides *sides, const char *key);

// Finds the base's counterpart of one of the new side's profiles. False if there is none.
bool sides_find_pair(const Sides *sides, const Pfleet__Profile *profile, EventPair *pair);

// The pair's event in one of the extra tables; NULL if it is not there.
const Pfleet__Profile *event_pair_table(const EventPair *pair, ExtraTable table, Side side);

// Whether its amounts are per second, and not totals or levels.
bool event_pair_has_rates(const EventPair *pair);

// These two give EventDiff.is_per_host and its scales.
bool event_pair_is_per_host(const EventPair *pair);
double event_pair_scale(const EventPair *pair, Side side);

// The time that the host of one of the shares covered; 0 if its data has no duration.
double shares_seconds(const Pfleet__Shares *shares, size_t index);
