// Decides whether a measured change is more than noise.
//
// A row gets two tests. The absolute test compares its amounts. The relative test asks whether it
// changed differently from the typical large row, which takes out the change in load.
#pragma once

#include "query/compare/diff/measurement.h"

typedef struct {
    double alpha; // the significance level: the chance of a false alarm that one test is allowed

    // The medians of the large rows.
    double typical_ratio;    // new over base; 0 if there are too few large rows to tell
    double typical_variance; // of their absolute spread
    size_t large_count;
} SignificanceCriteria;

// Finds the criteria from all the rows of some hosts, and their total. The caller sets `alpha`.
SignificanceCriteria significance_criteria(const RowMeasurement *rows, size_t count,
                                           const RowMeasurement *total);

bool significance_can_be_tested(const RowMeasurement *row);
bool significance_test(const RowMeasurement *row, const SignificanceCriteria *criteria);

// The least growth, as a ratio, that would have been significant. NAN if none would.
double significance_detectable_ratio(const RowMeasurement *row,
                                     const SignificanceCriteria *criteria);
