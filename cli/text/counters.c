#include "cli/text/counters.h"

#include <math.h>
#include <string.h>

#include "cli/text/meaning.h"
#include "formats/json/json.h"

static bool is_counted(const Pfleet__CounterRow *row)
{
    return row->status == PFLEET__STATUS__COUNTED;
}

// Whether the rows have a raw value and times: ratios and estimates are not read from a counter.
static bool is_measured(const Pfleet__CounterTable *counters)
{
    return !counters->is_ratio && !counters->estimated;
}

const char *counter_status_name(Pfleet__Status status)
{
    return status == PFLEET__STATUS__COUNTED         ? "ok"
           : status == PFLEET__STATUS__NOT_SUPPORTED ? "not supported"
                                                     : "not counted";
}

Short counter_format(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    const char *mark = counters->estimated ? "~" : "";

    if (!is_counted(row)) {
        return short_printf("<%s>", counter_status_name(row->status));
    }
    if (!counters->is_ratio) {
        return short_printf("%s%s", mark, sum_format_grouped(wide_value(row->value)).text);
    }
    return strstr(counters->event, "-rate") != NULL
               ? short_printf("%s%.2f%%", mark, 100 * row->ratio)
               : short_printf("%s%.2f", mark, row->ratio);
}

// The share of its time for which the counter had the hardware; NAN if that is unknown.
static double counter_counted_percent(const Pfleet__CounterRow *row)
{
    Sum enabled_ns = wide_value(row->enabled_ns);

    return enabled_ns > 0 ? percent_of(wide_value(row->running_ns), enabled_ns) : NAN;
}

void counter_print_legend(const Canvas *canvas)
{
    canvas_comment(canvas, "Raw:     what the counter read");
    canvas_comment(canvas, "Enabled: for how many nanoseconds it was meant to count");
    canvas_comment(canvas, "Running: for how many it did; less when events take turns on the PMU");
    canvas_comment(canvas,
                   "A value is Raw * Enabled / Running, so it is exact only when they agree.");
}

static double rate_of(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return is_counted(row) && !counters->is_ratio && (row->rate > 0 || wide_value(row->value) == 0)
               ? row->rate
               : NAN;
}

static double share_of(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return is_counted(row) && !counters->is_ratio
               ? percent_of(wide_value(row->value), wide_value(counters->total->value))
               : NAN;
}

static bool has_readings(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return is_measured(counters) && row->status != PFLEET__STATUS__NOT_SUPPORTED;
}

static void add_columns(Table *table, const Pfleet__Reply *reply,
                        const Pfleet__CounterTable *counters, bool verbose)
{
    bool is_time = !isnan(cores_of(counters->unit, 0));
    bool adds_up = !counters->is_ratio;
    bool detailed = verbose && is_measured(counters);
    bool has_unit = is_time || (is_measured(counters) && strcmp(counters->unit, "count") != 0);
    g_autofree char *heading = has_unit
                                   ? g_strdup_printf("%s (%s)", counters->event, counters->unit)
                                   : g_strdup(counters->event);
    const char *rate_heading = is_time ? load_heading(counters->event) : "Per second";

    table_add_column(table, (Column){"event"});
    table_add_column(table, (Column){"status"});
    table_add_column(table, (Column){"estimated"});
    table_add_column(table, (Column){"value", heading, COLUMN_NUMBER, 15});
    table_add_column(table, (Column){"per_second", adds_up ? rate_heading : NULL, .width_min = 12});
    table_add_column(table, (Column){"percent", adds_up ? "Share" : NULL});
    table_add_column(table, (Column){NULL, counters->estimated ? NULL : "Counted"});
    table_add_column(table, (Column){"raw", detailed ? "Raw" : NULL});
    table_add_column(table, (Column){"enabled_ns", detailed ? "Enabled" : NULL});
    table_add_column(table, (Column){"running_ns", detailed ? "Running" : NULL});
    table_add_key_columns(table, reply);
    table_add_meaning_column(table, reply);
}

static void add_row(Table *table, const Pfleet__Reply *reply, const Pfleet__CounterTable *counters,
                    const Pfleet__CounterRow *row)
{
    const Pfleet__Wide *readings[] = {row->raw, row->enabled_ns, row->running_ns};
    Short value =
        counters->is_ratio ? short_printf("%.10g", row->ratio) : sum_format(wide_value(row->value));
    double rate = rate_of(counters, row);
    double cores = cores_of(counters->unit, rate);
    Short rate_text = isnan(cores) ? rate_format(rate) : short_printf("%.2f", cores);

    table_add_name(table, counters->event);
    table_add_word(table, counter_status_name(row->status));
    table_add_word(table, counters->estimated ? "true" : "false");
    table_add(table, counter_format(counters, row).text, is_counted(row) ? value.text : "");
    table_add_number(table, rate, rate_text.text);
    table_add_percent(table, share_of(counters, row));
    table_add_percent(table, counter_counted_percent(row));
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        if (has_readings(counters, row)) {
            table_add_count(table, wide_value(readings[i]));
        } else {
            table_add_word(table, "");
        }
    }
    table_add_key_cells(table, reply, row->cells, NULL);
    table_add_meaning_cell(table, counters->meaning);
}

static void print_counters(Canvas *canvas, const Answer *answer,
                           const Pfleet__CounterTable *counters, bool verbose)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_PLAIN);

    add_columns(table, answer->reply, counters, verbose);
    for (size_t i = 0; i < counters->n_rows; i++) {
        add_row(table, answer->reply, counters, counters->rows[i]);
    }
    canvas_next_section(canvas);
    meaning_print_hosts(canvas, answer, counters);
    if (counters->estimated) {
        canvas_comment(canvas, "~ marks an estimate, made from samples");
    }
    canvas_blank_comment(canvas);
    table_print(table);
}

static json_t *value_to_json(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return !is_counted(row)     ? json_null()
           : counters->is_ratio ? json_number(row->ratio)
                                : json_sum(wide_value(row->value));
}

static json_t *row_to_json(const Pfleet__Reply *reply, const Pfleet__CounterTable *counters,
                           const Pfleet__CounterRow *row)
{
    json_t *object = json_key_cells(reply, row->cells);
    bool read = has_readings(counters, row);

    json_put(object, "status", json_string(counter_status_name(row->status)));
    json_put(object, "value", value_to_json(counters, row));
    json_put(object, "raw", read ? json_sum(wide_value(row->raw)) : json_null());
    json_put(object, "enabled_ns", read ? json_sum(wide_value(row->enabled_ns)) : json_null());
    json_put(object, "running_ns", read ? json_sum(wide_value(row->running_ns)) : json_null());
    json_put(object, "per_second", json_number(rate_of(counters, row)));
    json_put(object, "percent", json_percent(share_of(counters, row)));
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

void render_counters(Canvas *canvas, const Answer *answer, bool verbose)
{
    const Pfleet__Reply *reply = answer->reply;
    bool needs_legend = false;

    if (canvas->format == FORMAT_JSON) {
        json_t *events = json_array();
        for (size_t i = 0; i < reply->n_counters; i++) {
            json_array_append_new(events, counters_to_json(reply, reply->counters[i]));
        }
        json_print_answer(canvas, answer, "events", events);
        return;
    }
    answer_print_source(canvas, answer);
    for (size_t i = 0; i < reply->n_counters; i++) {
        print_counters(canvas, answer, reply->counters[i], verbose);
        needs_legend |= verbose && is_measured(reply->counters[i]);
    }
    if (needs_legend) {
        canvas_next_section(canvas);
        counter_print_legend(canvas);
    }
}
