// Which rows and branches of a Profile a report shows, and their figures, in any output format.
#pragma once

#include "query/reply/tree_walk.h"

typedef struct {
    bool samples;         // text shows the number of samples, as other formats always do
    bool children;        // the rows have inclusive amounts, and are ranked by them
    double percent_limit; // leave out what weighs less
    uint32_t top;         // keep this many rows, or branches at each fork; 0 for all
} ProfileStyle;

// An amount's share of the profile's total weight.
double profile_percent(const Pfleet__Profile *profile, const Pfleet__Amount *amount);

// The row's own amount, or with `children` its inclusive one.
const Pfleet__Amount *profile_ranked_amount(const Pfleet__Row *row, const ProfileStyle *style);

// Whether the profile's weight is time at a known rate, so that it can be given in cores.
bool profile_has_cores(const Pfleet__Profile *profile);

// The cores of the row's ranked amount; NAN if the profile has none.
double profile_row_cores(const Pfleet__Profile *profile, const Pfleet__Row *row,
                         const ProfileStyle *style);

// Whether the row reaches the percent limit, and how many of the first rows do.
bool profile_shows(const Pfleet__Profile *profile, const Pfleet__Row *row,
                   const ProfileStyle *style);
size_t profile_count_shown(const Pfleet__Profile *profile, const ProfileStyle *style);

// Starts a walk over the branches of the profile's tree that are shown.
TreeWalk *profile_walk_tree(const Pfleet__Profile *profile, const ProfileStyle *style);
