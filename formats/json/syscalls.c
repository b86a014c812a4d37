#include "formats/json/syscalls.h"

#include "formats/json/histograms.h"
#include "formats/json/json.h"
#include "query/reply/distribution.h"

static json_t *row_to_json(const Pfleet__Reply *reply, const Pfleet__Histogram *calls,
                           bool by_syscall)
{
    json_t *object = json_key_cells(reply, calls->cells);
    json_t *failures = json_object();

    if (by_syscall) {
        json_put(object, "syscall", json_name(calls->own_key));
    }
    for (size_t i = 0; i < calls->n_failures; i++) {
        json_put(failures, calls->failures[i]->name, json_sum(calls->failures[i]->count));
    }
    json_put_distribution(object, calls);
    json_put(object, "errors", json_sum(distribution_errors(calls)));
    json_put(object, "errors_by_name", failures);
    return object;
}

void json_write_syscalls(FILE *file, const QueryResult *result, bool by_syscall)
{
    const Pfleet__HistogramTable *calls = result->reply->histograms[0];
    json_t *outer = json_outer_members(result);
    JsonStream stream = {file};

    json_put(outer, "unit", json_name(calls->unit));
    json_put(outer, "count", json_sum(calls->count));
    json_put(outer, "lost", json_sum(calls->lost));
    json_stream_open(&stream, outer, "rows");
    for (size_t i = 0; i < calls->n_rows; i++) {
        json_stream_add(&stream, row_to_json(result->reply, calls->rows[i], by_syscall));
    }
    json_stream_close(&stream);
}
