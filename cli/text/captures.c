#include "cli/text/captures.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/text/header.h"
#include "cli/text/table.h"
#include "formats/json/captures.h"

enum {
    LISTED_MAX = 3
};

static const Column columns[] = {
    {"capture", "Capture", COLUMN_WORD},
    {"since", "Started", COLUMN_WORD},
    {"until", "Length"},
    {"samples", "Samples"},
    {"lost", "Lost"},
    {"events", "Events", COLUMN_NAME},
    {"hosts", "Hosts", COLUMN_NAME},
};

static void add_list(Table *table, char *const *names, size_t count)
{
    g_autofree char *some = text_summary(names, count, LISTED_MAX);
    g_autofree char *all = text_summary(names, count, count);

    table_add(table, some, all);
}

static void add_row(Table *table, const Pfleet__CaptureStatus *capture)
{
    double seconds = ((double)capture->until_ns - (double)capture->since_ns) / 1e9;

    table_add_name(table, capture->name);
    table_add(table, moment_format(capture->since_ns).text,
              moment_format_rfc3339(capture->since_ns).text);
    table_add(table, short_printf("%.1f s", seconds).text,
              moment_format_rfc3339(capture->until_ns).text);
    table_add_count(table, capture->samples);
    table_add_count(table, capture->lost);
    add_list(table, capture->events, capture->n_events);
    add_list(table, capture->hosts, capture->n_hosts);
}

static void print_table(Printer *printer, const QueryResult *result)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        table_add_column(table, columns[i]);
    }
    for (size_t i = 0; i < result->reply->n_captures; i++) {
        add_row(table, result->reply->captures[i]);
    }
    header_print_source(printer, result);
    printer_blank_comment(printer);
    table_print(table);
}

void render_captures(Printer *printer, const QueryResult *result)
{
    if (printer->format == FORMAT_JSON) {
        json_write_captures(printer->file, result);
    } else {
        print_table(printer, result);
    }
}
