#include "cli/text/distribution.h"

#include <math.h>
#include <string.h>

#include "model/histogram.h"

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

void distribution_put_json(json_t *object, const Pfleet__Histogram *histogram)
{
    json_put(object, "count", json_sum(distribution_count(histogram)));
    json_put(object, "sum", json_sum(wide_value(histogram->sum)));
    json_put(object, "mean", json_number(distribution_mean(histogram)));
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        double value = distribution_percentile(histogram, percentiles[i].share);
        json_put(object, percentiles[i].name, isnan(value) ? json_null() : json_sum((Sum)value));
    }
}

static json_t *buckets_to_json(const Pfleet__Histogram *histogram)
{
    json_t *buckets = json_array();

    for (size_t i = 0; i < histogram->n_low; i++) {
        json_array_append_new(buckets, json_pack("{so so so}", "low", json_sum(histogram->low[i]),
                                                 "high", json_sum(bucket_high(histogram->low[i])),
                                                 "count", json_sum(histogram->count[i])));
    }
    return buckets;
}

json_t *distribution_to_json(const Pfleet__Reply *reply, const Pfleet__HistogramTable *table,
                             const Pfleet__Histogram *histogram)
{
    static const Pfleet__Histogram empty = PFLEET__HISTOGRAM__INIT;
    json_t *object = histogram != NULL ? json_key_cells(reply, histogram->cells) : json_object();
    json_t *key_of_that_name = json_object_get(object, "unit");

    if (key_of_that_name != NULL) {
        json_object_set(object, "systemd_unit", key_of_that_name);
    }
    json_put(object, "name", json_name(table->name));
    json_put(object, "unit", json_name(table->unit));
    json_put(object, "lost", json_sum(table->lost));
    distribution_put_json(object, histogram ?: &empty);
    json_put(object, "buckets", buckets_to_json(histogram ?: &empty));
    return object;
}

static Short format_scaled(double value, double step, const char *const *suffixes)
{
    for (; value >= 999.5 && suffixes[1] != NULL; suffixes++) {
        value /= step;
    }
    return short_printf(value >= 999.5 ? "%.0f%s" : "%.3g%s", value, *suffixes);
}

Short value_format(double value, const char *unit)
{
    if (strcmp(unit, "ns") == 0) {
        return format_scaled(value, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
    }
    if (strcmp(unit, "bytes") == 0) {
        return format_scaled(value, KIB, (const char *[]){"", "K", "M", "G", "T", NULL});
    }
    return value >= 100 ? sum_format_grouped((Sum)round(value)) : short_printf("%.3g", value);
}

Short distribution_describe(const Pfleet__HistogramTable *table, const char *noun)
{
    double lost = lost_percent(table->lost, table->count, table->all_count);
    const char *whole = table->all_count > table->count ? " of all" : "";

    return short_printf("%s %.*s; lost %s%s", sum_format_grouped(table->count).text,
                        (int)strlen(noun) - (table->count == 1), noun,
                        sum_format_rounded(table->lost).text,
                        lost >= 0.05 ? short_printf(" (%.1f%%%s)", lost, whole).text : "");
}
