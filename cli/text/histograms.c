#include "cli/text/histograms.h"

#include <math.h>

#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "formats/json/histograms.h"
#include "model/histogram.h"
#include "query/reply/distribution.h"
#include "query/reply/figures.h"

enum {
    BAR_WIDTH = 40,
    BARS_MAX = 65,
};

// Bar 0 holds the value 0, and bar N those of N bits.
static unsigned bar_of(uint64_t value)
{
    return value > 0 ? g_bit_storage(value) : 0;
}

static void add_bar(Table *table, const char *unit, unsigned bar, const uint64_t *counts,
                    uint64_t total, uint64_t tallest)
{
    double high = ldexp(1, (int)bar);
    g_autofree char *marks =
        g_strnfill((size_t)ceil(BAR_WIDTH * (double)counts[bar] / (double)MAX(tallest, 1)), '*');

    table_add_word(table, value_format(floor(high / 2), unit).text);
    table_add_word(table, value_format(high, unit).text);
    table_add_count(table, counts[bar]);
    table_add_percent(table, percent_of(counts[bar], total));
    table_add_word(table, marks);
}

static void print_bars(Printer *printer, const char *unit, const Pfleet__Histogram *histogram)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);
    uint64_t counts[BARS_MAX] = {0};
    uint64_t tallest = 0;

    for (size_t i = 0; i < histogram->n_low; i++) {
        uint64_t *count = &counts[bar_of(histogram->low[i])];
        *count += histogram->count[i];
        tallest = MAX(tallest, *count);
    }
    table_add_column(table, (Column){.heading = "From", .width_min = 6});
    table_add_column(table, (Column){.heading = "Below", .width_min = 6});
    table_add_column(table, (Column){.heading = "Count", .width_min = 9});
    table_add_column(table, (Column){.heading = "Share", .width_min = 7});
    table_add_column(table, (Column){.heading = "", .kind = COLUMN_WORD});
    for (unsigned bar = bar_of(histogram->low[0]);
         bar <= bar_of(histogram->low[histogram->n_low - 1]); bar++) {
        add_bar(table, unit, bar, counts, distribution_count(histogram), tallest);
    }
    table_print(table);
}

// "host web1: count 2,821, mean 61.2us, p50 53us, ..."
static void print_figures(const Printer *printer, const Pfleet__Reply *reply, const char *unit,
                          const Pfleet__Histogram *histogram)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (size_t i = 0; i < reply->n_keys; i++) {
        const char *cell = histogram->cells[i];
        g_string_append_printf(line, "%s %s%s", reply->keys[i], *cell != '\0' ? cell : UNKNOWN_NAME,
                               i + 1 < reply->n_keys ? ", " : ": ");
    }
    g_string_append_printf(line, "count %s, mean %s",
                           sum_format_grouped(distribution_count(histogram)).text,
                           value_format(distribution_mean(histogram), unit).text);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        double value = distribution_percentile(histogram, percentiles[i].share);
        g_string_append_printf(line, ", %s %s", percentiles[i].name,
                               value_format(value, unit).text);
    }
    printer_comment(printer, "%s", line->str);
}

static void print_text(Printer *printer, const Pfleet__Reply *reply,
                       const Pfleet__HistogramTable *histograms)
{
    printer_next_section(printer);
    printer_comment(printer, "Histogram '%s': %s", histograms->name,
                    distribution_describe(histograms, "values").text);
    for (size_t i = 0; i < histograms->n_rows; i++) {
        printer_blank_comment(printer);
        print_figures(printer, reply, histograms->unit, histograms->rows[i]);
        print_bars(printer, histograms->unit, histograms->rows[i]);
    }
}

static void print_csv(Printer *printer, const Pfleet__Reply *reply,
                      const Pfleet__HistogramTable *histograms)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    table_add_column(table, (Column){"histogram"});
    table_add_key_columns(table, reply);
    table_add_column(table, (Column){"low"});
    table_add_column(table, (Column){"high"});
    table_add_column(table, (Column){"count"});
    for (size_t i = 0; i < histograms->n_rows; i++) {
        const Pfleet__Histogram *histogram = histograms->rows[i];
        for (size_t j = 0; j < histogram->n_low; j++) {
            table_add_name(table, histograms->name);
            table_add_key_cells(table, reply, histogram->cells, NULL);
            table_add_count(table, histogram->low[j]);
            table_add_count(table, bucket_high(histogram->low[j]));
            table_add_count(table, histogram->count[j]);
        }
    }
    table_print(table);
}

void render_histograms(Printer *printer, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;

    if (printer->format == FORMAT_JSON) {
        json_write_histograms(printer->file, result);
        return;
    }
    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    for (size_t i = 0; i < reply->n_histograms; i++) {
        (printer->format == FORMAT_CSV ? print_csv : print_text)(printer, reply,
                                                                 reply->histograms[i]);
    }
}
