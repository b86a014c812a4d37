#include "cli/text/kmem.h"

#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "collect/events/event.h"
#include "formats/json/kmem.h"

static void print_table(Printer *printer, const QueryResult *result, const KmemSummary *summary)
{
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);

    table_add_column(table, (Column){"allocated", "Allocated"});
    table_add_column(table, (Column){"requested", "Requested"});
    table_add_column(table, (Column){"wasted", "Wasted"});
    table_add_column(table, (Column){"wasted_percent", "Waste"});
    table_add_column(table, (Column){"allocations", "Allocations"});
    table_add_key_columns(table, result->reply);
    for (guint i = 0; i < summary->rows->len; i++) {
        const KmemRow *sums = summary->rows->pdata[i];
        table_add_count(table, sums->allocated);
        table_add_count(table, sums->requested);
        table_add_count(table, kmem_wasted(sums));
        table_add_percent(table, kmem_wasted_percent(sums));
        table_add_count(table, sums->allocations);
        table_add_key_cells(table, result->reply, sums->row->cells, NULL);
    }
    table_print(table);
}

static void print_header(Printer *printer, const QueryResult *result, const KmemSummary *summary)
{
    const KmemRow *total = &summary->total;

    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    printer_comment(
        printer, "Allocations: %s, of %s bytes for %s requested (%.1f%% wasted); lost %s samples",
        sum_format_grouped(total->allocations).text, sum_format_grouped(total->allocated).text,
        sum_format_grouped(total->requested).text, kmem_wasted_percent(total),
        sum_format_grouped(summary->lost).text);
    printer_blank_comment(printer);
}

void render_kmem(Printer *printer, const QueryResult *result, uint32_t top)
{
    g_auto(KmemSummary) summary = kmem_summarize(result->reply, KMEM_REQUESTED, top);

    if (printer->format == FORMAT_JSON) {
        json_write_kmem(printer->file, result, &summary);
    } else {
        print_header(printer, result, &summary);
        print_table(printer, result, &summary);
    }
}
