// The two answers of a comparison, and the terms on which their weights can be compared.
#pragma once

#include "cli/text/answer.h"

typedef enum {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
} Side;

typedef enum {
    BASIS_TOTAL, // two recordings of a command, or data without a duration
    BASIS_RATE,  // per host and second
} Basis;

// Further tables of a side's selection.
typedef enum {
    TABLE_STRATA,     // by the keys that describe a host, with the shares of every row
    TABLE_TIMELINE,   // by all the keys and then time, if rows may be of a single host
    TABLE_INTERRUPTS, // of the stacks in an interrupt, whatever the focus, if processes are
                      // selected
    TABLE_FOCUS_OR_INTERRUPTS, // beside the last, if there is a focus
    TABLE_COUNT,
} SideTable;

// Every profile has the shares of its total.
typedef struct {
    Answer answers[SIDE_COUNT];
    bool selects_apart; // by more than time, so a host may have no part in a side that it is in
    bool events_differ; // on purpose, so the first of one side goes with the first of the other
    const Pfleet__Reply *tables[TABLE_COUNT][SIDE_COUNT]; // each may be NULL
} Sides;

// One event on both sides.
typedef struct {
    const Sides *sides;
    const Pfleet__Profile *profiles[SIDE_COUNT];
} Pair;

// Finds the base's counterpart of one of the new side's profiles. False if there is none.
bool sides_pair(const Sides *sides, const Pfleet__Profile *profile, Pair *pair);

// The pair's event in one of the further tables; NULL if it is not there.
const Pfleet__Profile *pair_table(const Pair *pair, SideTable table, Side side);

// The time that the host of one of the shares covered; 0 if its data has no duration.
double shares_seconds(const Pfleet__Shares *shares, size_t index);

// Whether the key has one value for all of a host's samples at any moment.
bool key_describes_host(const char *key);

Basis sides_basis(const Sides *sides);

// "totals of two recordings of a command", "per host and second", ...
const char *sides_describe_basis(const Sides *sides);

// Whether amounts are to be called "per host". The totals of one host and another need not be,
// and those of a tree whose roots divide the hosts are not: they are summed over the hosts.
bool pair_is_per_host(const Pair *pair);

// What to multiply a side's weights by to have them in the basis: the profile's unit per host for
// totals, and otherwise per host and second. cores_of() takes the latter.
double pair_scale(const Pair *pair, Side side);

// What the basis is given in: "cores" or "count/s" for a rate, and the event's unit for totals.
// `factor` takes what pair_scale() gives there.
Short pair_unit(const Pair *pair, double *factor);
