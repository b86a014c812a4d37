#include "query/reply/distribution.h"

#include <math.h>
#include <string.h>

#include "model/histogram.h"
#include "query/reply/figures.h"

const Percentile percentiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}};

uint64_t distribution_count(const Pfleet__Histogram *histogram)
{
    uint64_t count = 0;

    for (size_t i = 0; i < histogram->n_count; i++) {
        count += histogram->count[i];
    }
    return count;
}

uint64_t distribution_errors(const Pfleet__Histogram *histogram)
{
    uint64_t count = 0;

    for (size_t i = 0; i < histogram->n_failures; i++) {
        count += histogram->failures[i]->count;
    }
    return count;
}

double distribution_mean(const Pfleet__Histogram *histogram)
{
    uint64_t count = distribution_count(histogram);

    return count > 0 ? (double)wide_value(histogram->sum) / (double)count : NAN;
}

double distribution_percentile(const Pfleet__Histogram *histogram, double share)
{
    double rank = share * (double)distribution_count(histogram);
    uint64_t seen = 0;

    for (size_t i = 0; i < histogram->n_count; i++) {
        seen += histogram->count[i];
        if ((double)seen >= rank) {
            return (double)bucket_estimate(histogram->low[i], histogram->count[i],
                                           histogram->mean[i]);
        }
    }
    return NAN;
}

static ShortText format_scaled(double value, double step, const char *const *suffixes)
{
    for (; value >= 999.5 && suffixes[1] != NULL; suffixes++) {
        value /= step;
    }
    return short_printf(value >= 999.5 ? "%.0f%s" : "%.3g%s", value, *suffixes);
}

ShortText value_format(double value, const char *unit)
{
    if (strcmp(unit, "ns") == 0) {
        return format_scaled(value, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
    }
    if (strcmp(unit, "bytes") == 0) {
        return format_scaled(value, KIB, (const char *[]){"", "K", "M", "G", "T", NULL});
    }
    return value >= 100 ? sum_format_grouped((Sum)round(value)) : short_printf("%.3g", value);
}

ShortText distribution_describe(const Pfleet__HistogramTable *table, const char *noun)
{
    double lost = lost_percent(table->lost, table->count, table->all_count);
    const char *whole = table->all_count > table->count ? " of all" : "";

    return short_printf("%s %.*s; lost %s%s", sum_format_grouped(table->count).text,
                        (int)strlen(noun) - (table->count == 1), noun,
                        sum_format_rounded(table->lost).text,
                        lost >= 0.05 ? short_printf(" (%.1f%%%s)", lost, whole).text : "");
}
