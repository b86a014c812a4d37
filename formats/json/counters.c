#include "formats/json/counters.h"

#include "formats/json/json.h"
#include "query/reply/counters.h"

static json_t *value_to_json(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return !counter_is_counted(row) ? json_null()
           : counters->is_ratio     ? json_number(row->ratio)
                                    : json_sum(wide_value(row->value));
}

static json_t *row_to_json(const Pfleet__Reply *reply, const Pfleet__CounterTable *counters,
                           const Pfleet__CounterRow *row)
{
    json_t *object = json_key_cells(reply, row->cells);
    bool read = counter_has_readings(counters, row);

    json_put(object, "status", json_string(counter_status_name(row->status)));
    json_put(object, "value", value_to_json(counters, row));
    json_put(object, "raw", read ? json_sum(wide_value(row->raw)) : json_null());
    json_put(object, "enabled_ns", read ? json_sum(wide_value(row->enabled_ns)) : json_null());
    json_put(object, "running_ns", read ? json_sum(wide_value(row->running_ns)) : json_null());
    json_put(object, "per_second", json_number(counter_rate(counters, row)));
    json_put(object, "percent", json_percent(counter_share_percent(counters, row)));
    return object;
}

static json_t *counters_to_json(const Pfleet__Reply *reply, const Pfleet__CounterTable *counters)
{
    json_t *object = json_object();
    json_t *rows = json_array();

    for (size_t i = 0; i < counters->n_rows; i++) {
        json_array_append_new(rows, row_to_json(reply, counters, counters->rows[i]));
    }
    json_put(object, "event", json_name(counters->event));
    json_put(object, "unit", json_name(counters->unit));
    json_put_meaning(object, counters->meaning);
    json_put(object, "total", value_to_json(counters, counters->total));
    json_put(object, "estimated", json_boolean(counters->estimated));
    json_put(object, "unsupported_hosts",
             json_names(counters->unsupported_hosts, counters->n_unsupported_hosts));
    json_put(object, "rows", rows);
    return object;
}

void json_write_counters(FILE *file, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    json_t *events = json_array();

    for (size_t i = 0; i < reply->n_counters; i++) {
        json_array_append_new(events, counters_to_json(reply, reply->counters[i]));
    }
    json_print_result(file, result, "events", events);
}
