#include "formats/json/histograms.h"

#include <math.h>

#include "formats/json/json.h"
#include "model/histogram.h"
#include "query/reply/distribution.h"

void json_put_distribution(json_t *object, const Pfleet__Histogram *histogram)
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

// `histogram` is NULL for a table without rows.
static json_t *distribution_to_json(const Pfleet__Reply *reply, const Pfleet__HistogramTable *table,
                                    const Pfleet__Histogram *histogram)
{
    static const Pfleet__Histogram empty = PFLEET__HISTOGRAM__INIT;
    json_t *object = histogram != NULL ? json_key_cells(reply, histogram->cells) : json_object();
    json_t *unit_cell = json_object_get(object, "unit");

    // The sort key "unit" would clash with the unit of the values.
    if (unit_cell != NULL) {
        json_object_set(object, "systemd_unit", unit_cell);
    }
    json_put(object, "name", json_name(table->name));
    json_put(object, "unit", json_name(table->unit));
    json_put(object, "lost", json_sum(table->lost));
    json_put_distribution(object, histogram ?: &empty);
    json_put(object, "buckets", buckets_to_json(histogram ?: &empty));
    return object;
}

void json_write_histograms(FILE *file, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    JsonStream stream = json_open_result(file, result, "histograms");

    for (size_t i = 0; i < reply->n_histograms; i++) {
        const Pfleet__HistogramTable *table = reply->histograms[i];
        if (table->n_rows == 0) {
            json_stream_add(&stream, distribution_to_json(reply, table, NULL));
        }
        for (size_t j = 0; j < table->n_rows; j++) {
            json_stream_add(&stream, distribution_to_json(reply, table, table->rows[j]));
        }
    }
    json_stream_close(&stream);
}
