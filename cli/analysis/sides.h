// The two answers of a comparison, and the terms on which their weights can be compared.
#pragma once

#include "cli/render/answer.h"

typedef enum {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
} Side;

typedef enum {
    BASIS_TOTAL, // two recordings of a command, or data without a duration
    BASIS_RATE,  // per host and second
} Basis;

// Every profile has the shares of its total.
typedef struct {
    Answer answers[SIDE_COUNT];
    bool selects_apart; // by more than time, so a host may have no part in a side that it is in
    bool events_differ; // on purpose, so the first of one side goes with the first of the other
} Sides;

// One event on both sides.
typedef struct {
    const Sides *sides;
    const Pfleet__Profile *profiles[SIDE_COUNT];
} Pair;

// Finds the base's counterpart of one of the new side's profiles. False if there is none.
bool sides_pair(const Sides *sides, const Pfleet__Profile *profile, Pair *pair);

Basis sides_basis(const Sides *sides);

// "totals of two recordings of a command", "per host and second", ...
const char *sides_describe_basis(const Sides *sides);

// The hosts that a side is averaged over, as ascending indices (uint32_t) of its reply's hosts:
// those with samples, and those that have none although they do on the other side.
GArray *pair_hosts(const Pair *pair, Side side);

// Whether amounts are to be called "per host". The totals of one host and another need not be.
bool pair_is_per_host(const Pair *pair);

// What to multiply a side's weights by to have them in the basis: the profile's unit per host for
// totals, and otherwise per host and second. cores_of() takes the latter.
double pair_scale(const Pair *pair, Side side);

// What the basis is given in: "cores" or "count/s" for a rate, and the event's unit for totals.
// `factor` takes what pair_scale() gives there.
Short pair_unit(const Pair *pair, double *factor);
