// What changed between two sides, and which of the changes are more than noise.
#pragma once

#include "query/compare/host_variance.h"

// For Query.by_host. Where there are several hosts, only so many of a side's rows are judged.
#define DIFF_ROWS_JUDGED 1000

// The part of the total from which a row can fail the gate.
#define DIFF_MAJOR_PART 0.01

// The part of the total that such a row's growth must amount to.
#define DIFF_GROWTH_PART_MIN 0.005

typedef struct {
    char **cells; // NULL for the total
    Pfleet__Kind kind;
    double values[SIDE_COUNT]; // in the basis
    uint64_t samples[SIDE_COUNT];
    size_t host_counts[SIDE_COUNT]; // that the values are averaged over
    double detectable_ratio; // the least growth that would have been significant; NAN if none
    bool is_major;           // on either side
    bool is_significant;
    bool fails_gate;
} Change;

typedef struct {
    Pair pair;
    Noise noise;
    double typical_detectable_ratio; // the median of the major rows'; may be NAN
    Change total;
    GArray *rows; // of Change: the significant first, then by the size of the difference
} EventDiff;

typedef struct {
    bool children;
    double gate_percent; // NAN if there is no gate
} DiffOptions;

typedef struct {
    const Sides *sides;
    DiffOptions options;
    Arena *arena;
    GArray *events;     // of EventDiff
    GPtrArray *notices; // what the reader should know of the comparison itself
    size_t failure_count;
} Diff;

// The sides are answers in the view ROWS, with all of their rows, and must outlive the result.
Diff *diff_new(const Sides *sides, DiffOptions options);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

// False for a row such as that of a host which is on only one side.
bool change_has_both_sides(const Change *change);

// New over base: infinite for what appeared, and NAN without both sides.
double change_ratio(const Change *change);
