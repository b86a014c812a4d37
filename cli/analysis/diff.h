// What changed between two sides, and which of the changes are more than noise.
#pragma once

#include "cli/analysis/sides.h"

// For Query.by_host. Where there are several hosts, only so many of a side's rows are judged.
#define DIFF_ROWS_JUDGED 1000

// The part of the total from which a row can fail the gate.
#define DIFF_MAJOR_PART 0.01

typedef struct {
    char **cells; // NULL for the total
    Pfleet__Kind kind;
    double values[SIDE_COUNT]; // in the basis
    uint64_t samples[SIDE_COUNT];
    bool is_significant;
    bool fails_gate;
} Change;

typedef struct {
    Pair pair;
    size_t host_counts[SIDE_COUNT];
    bool is_paired;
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

// New over base: infinite for what appeared.
double change_ratio(const Change *change);
