#include "cli/text/kmem.h"

#include "collect/events/event.h"
#include "formats/json/kmem.h"

static void print_table(Canvas *canvas, const Answer *answer, const KmemSummary *summary)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_RULED);

    table_add_column(table, (Column){"allocated", "Allocated"});
    table_add_column(table, (Column){"requested", "Requested"});
    table_add_column(table, (Column){"wasted", "Wasted"});
    table_add_column(table, (Column){"wasted_percent", "Waste"});
    table_add_column(table, (Column){"allocations", "Allocations"});
    table_add_key_columns(table, answer->reply);
    for (guint i = 0; i < summary->rows->len; i++) {
        const KmemRow *sums = summary->rows->pdata[i];
        table_add_count(table, sums->allocated);
        table_add_count(table, sums->requested);
        table_add_count(table, kmem_wasted(sums));
        table_add_percent(table, kmem_wasted_percent(sums));
        table_add_count(table, sums->allocations);
        table_add_key_cells(table, answer->reply, sums->row->cells, NULL);
    }
    table_print(table);
}

static void print_header(Canvas *canvas, const Answer *answer, const KmemSummary *summary)
{
    const KmemRow *total = &summary->total;

    answer_print_source(canvas, answer);
    answer_print_hosts(canvas, answer, NULL);
    canvas_comment(
        canvas, "Allocations: %s, of %s bytes for %s requested (%.1f%% wasted); lost %s samples",
        sum_format_grouped(total->allocations).text, sum_format_grouped(total->allocated).text,
        sum_format_grouped(total->requested).text, kmem_wasted_percent(total),
        sum_format_grouped(summary->lost).text);
    canvas_blank_comment(canvas);
}

void render_kmem(Canvas *canvas, const Answer *answer, uint32_t top)
{
    g_auto(KmemSummary) summary = kmem_summarize(answer->reply, KMEM_REQUESTED, top);

    if (canvas->format == FORMAT_JSON) {
        json_write_kmem(canvas->file, answer, &summary);
    } else {
        print_header(canvas, answer, &summary);
        print_table(canvas, answer, &summary);
    }
}
