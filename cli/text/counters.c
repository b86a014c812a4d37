#include "cli/text/counters.h"

#include <math.h>
#include <string.h>

#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "formats/json/counters.h"
#include "query/reply/figures.h"

ShortText counter_format(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    const char *mark = counters->estimated ? "~" : "";

    if (!counter_is_counted(row)) {
        return short_printf("<%s>", counter_status_name(row->status));
    }
    if (!counters->is_ratio) {
        return short_printf("%s%s", mark, sum_format_grouped(wide_value(row->value)).text);
    }
    return strstr(counters->event, "-rate") != NULL
               ? short_printf("%s%.2f%%", mark, 100 * row->ratio)
               : short_printf("%s%.2f", mark, row->ratio);
}

void counter_print_legend(const Printer *printer)
{
    printer_comment(printer, "Raw:     what the counter read");
    printer_comment(printer, "Enabled: for how many nanoseconds it was meant to count");
    printer_comment(printer,
                    "Running: for how many it did; less when events take turns on the PMU");
    printer_comment(printer,
                    "A value is Raw * Enabled / Running, so it is exact only when they agree.");
}

static void add_columns(Table *table, const Pfleet__Reply *reply,
                        const Pfleet__CounterTable *counters, bool verbose)
{
    bool is_time = !isnan(cores_of(counters->unit, 0));
    bool adds_up = !counters->is_ratio;
    bool detailed = verbose && counter_is_measured(counters);
    bool has_unit =
        is_time || (counter_is_measured(counters) && strcmp(counters->unit, "count") != 0);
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
    ShortText value =
        counters->is_ratio ? short_printf("%.10g", row->ratio) : sum_format(wide_value(row->value));
    double rate = counter_rate(counters, row);
    double cores = cores_of(counters->unit, rate);
    ShortText rate_text = isnan(cores) ? rate_format(rate) : short_printf("%.2f", cores);

    table_add_name(table, counters->event);
    table_add_word(table, counter_status_name(row->status));
    table_add_word(table, counters->estimated ? "true" : "false");
    table_add(table, counter_format(counters, row).text, counter_is_counted(row) ? value.text : "");
    table_add_number(table, rate, rate_text.text);
    table_add_percent(table, counter_share_percent(counters, row));
    table_add_percent(table, counter_counted_percent(row));
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        if (counter_has_readings(counters, row)) {
            table_add_count(table, wide_value(readings[i]));
        } else {
            table_add_word(table, "");
        }
    }
    table_add_key_cells(table, reply, row->cells, NULL);
    table_add_meaning_cell(table, counters->meaning);
}

static void print_counters(Printer *printer, const QueryResult *result,
                           const Pfleet__CounterTable *counters, bool verbose)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    add_columns(table, result->reply, counters, verbose);
    for (size_t i = 0; i < counters->n_rows; i++) {
        add_row(table, result->reply, counters, counters->rows[i]);
    }
    printer_next_section(printer);
    header_print_counter_hosts(printer, result, counters);
    if (counters->estimated) {
        printer_comment(printer, "~ marks an estimate, made from samples");
    }
    printer_blank_comment(printer);
    table_print(table);
}

void render_counters(Printer *printer, const QueryResult *result, bool verbose)
{
    const Pfleet__Reply *reply = result->reply;
    bool needs_legend = false;

    if (printer->format == FORMAT_JSON) {
        json_write_counters(printer->file, result);
        return;
    }
    header_print_source(printer, result);
    for (size_t i = 0; i < reply->n_counters; i++) {
        print_counters(printer, result, reply->counters[i], verbose);
        needs_legend |= verbose && counter_is_measured(reply->counters[i]);
    }
    if (needs_legend) {
        printer_next_section(printer);
        counter_print_legend(printer);
    }
}
