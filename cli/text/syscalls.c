#include "cli/text/syscalls.h"

#include <inttypes.h>

#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "formats/json/syscalls.h"
#include "query/reply/distribution.h"

static void add_columns(Table *table, const Pfleet__Reply *reply, bool by_syscall)
{
    table_add_column(table, (Column){"count", "Calls"});
    table_add_column(table, (Column){"errors", "Errors"});
    table_add_column(table, (Column){"sum", "Total"});
    table_add_column(table, (Column){"mean", "Mean"});
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        table_add_column(table, (Column){percentiles[i].name, percentiles[i].name});
    }
    table_add_key_columns(table, reply);
    table_add_column(table,
                     by_syscall ? (Column){"syscall", "System call", COLUMN_WORD} : (Column){0});
    table_add_column(table, (Column){"errors_by_name", "Failed with", COLUMN_NAME});
}

// "ENOENT 12, EACCES 1"
static char *describe_failures(const Pfleet__Histogram *calls)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < calls->n_failures; i++) {
        g_string_append_printf(text, "%s%s %" PRIu64, i > 0 ? ", " : "", calls->failures[i]->name,
                               calls->failures[i]->count);
    }
    return g_string_free(text, false);
}

static void add_time(Table *table, double time_ns)
{
    table_add(table, value_format(time_ns, "ns").text, short_printf("%.0f", time_ns).text);
}

static void add_row(Table *table, const Pfleet__Reply *reply, const Pfleet__Histogram *calls)
{
    g_autofree char *failures = describe_failures(calls);

    table_add_count(table, distribution_count(calls));
    table_add_count(table, distribution_errors(calls));
    add_time(table, (double)wide_value(calls->sum));
    add_time(table, distribution_mean(calls));
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        add_time(table, distribution_percentile(calls, percentiles[i].share));
    }
    table_add_key_cells(table, reply, calls->cells, NULL);
    table_add_name(table, calls->own_key);
    table_add_word(table, failures);
}

void render_syscalls(Printer *printer, const QueryResult *result, bool by_syscall)
{
    if (printer->format == FORMAT_JSON) {
        json_write_syscalls(printer->file, result, by_syscall);
        return;
    }
    const Pfleet__HistogramTable *calls = result->reply->histograms[0];
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);

    add_columns(table, result->reply, by_syscall);
    for (size_t i = 0; i < calls->n_rows; i++) {
        add_row(table, result->reply, calls->rows[i]);
    }
    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    printer_comment(printer, "System calls: %s", distribution_describe(calls, "calls").text);
    printer_blank_comment(printer);
    table_print(table);
}
