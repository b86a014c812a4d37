// Whether a measured change is more than noise, allowing for the number of rows that are tested.
#pragma once

#include "query/compare/host_variance.h"

// What a change is judged against.
typedef struct {
    double allowed_chance; // of a false alarm, for one test
    double typical_ratio;  // of the large rows; 0 if they are too few to tell
    size_t typical_count;
    double typical_variance; // of their absolute spread
} Standard;

// From all the rows of one stratum, and its total. The caller sets `allowed_chance`.
Standard standard_find(const Measurement *rows, size_t count, const Measurement *total);

bool measurement_can_be_judged(const Measurement *row);
bool measurement_is_significant(const Measurement *row, const Standard *standard);

// The least growth, as a ratio, that would have been significant. NAN if none would.
double measurement_detectable_ratio(const Measurement *row, const Standard *standard);
