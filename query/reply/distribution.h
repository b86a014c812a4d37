// The figures of a histogram, and the words that every view of one shares.
#pragma once

#include "model/message.h"

typedef struct {
    const char *name; // "p99"
    double share;
} Percentile;

enum {
    PERCENTILE_COUNT = 4
};

// Those that the views show, up to "max".
extern const Percentile percentiles[PERCENTILE_COUNT];

uint64_t distribution_count(const Pfleet__Histogram *histogram);
uint64_t distribution_errors(const Pfleet__Histogram *histogram);

// These two are NAN if it has no values. A percentile is the least value that this share of the
// values do not exceed. It is accurate to within 1/32.
double distribution_mean(const Pfleet__Histogram *histogram);
double distribution_percentile(const Pfleet__Histogram *histogram, double share);

// To three digits: "53.2us", "4K", "1,024".
ShortText value_format(double value, const char *unit);

// "2,821 values; lost 0". `noun` is plural.
ShortText distribution_describe(const Pfleet__HistogramTable *table, const char *noun);
