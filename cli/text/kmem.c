#include "cli/text/kmem.h"

#include <string.h>

#include "collect/events/event.h"
#include "formats/json/json.h"

typedef struct {
    const Pfleet__Row *row; // for its cells
    char *key;
    Sum allocations;
    Sum requested;
    Sum allocated;
} Spending;

typedef struct {
    GPtrArray *rows; // of Spending
    Spending total;
    Sum lost;
} Ledger;

static void spending_free(void *pointer)
{
    g_free(((Spending *)pointer)->key);
    g_free(pointer);
}

static void spending_add(Spending *spending, const Pfleet__Amount *amount, bool is_requested)
{
    if (is_requested) {
        spending->requested += wide_value(amount->weight);
    } else {
        spending->allocated += wide_value(amount->weight);
        spending->allocations += amount->samples;
    }
}

// The two sides are separate samples, so after a loss they may not match.
static Sum waste_of(const Spending *spending)
{
    return spending->allocated - MIN(spending->requested, spending->allocated);
}

static double waste_percent(const Spending *spending)
{
    return percent_of(waste_of(spending), spending->allocated);
}

static Spending *spending_of(Ledger *ledger, GTree *by_key, const Pfleet__Row *row)
{
    g_autoptr(GString) key = g_string_new(NULL);

    for (size_t i = 0; i < row->n_cells; i++) {
        g_string_append_printf(key, "%s\1", row->cells[i]);
    }
    Spending *spending = g_tree_lookup(by_key, key->str);
    if (spending == NULL) {
        spending = g_new(Spending, 1);
        *spending = (Spending){row, g_strdup(key->str)};
        g_ptr_array_add(ledger->rows, spending);
        g_tree_insert(by_key, spending->key, spending);
    }
    return spending;
}

static int compare_spendings(const void *a, const void *b)
{
    const Spending *first = *(Spending *const *)a;
    const Spending *second = *(Spending *const *)b;

    if (first->allocated != second->allocated) {
        return first->allocated > second->allocated ? -1 : 1;
    }
    return strcmp(first->key, second->key);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
}

static Ledger add_up(const Pfleet__Reply *reply)
{
    Ledger ledger = {g_ptr_array_new_with_free_func(spending_free)};
    g_autoptr(GTree) by_key = g_tree_new(compare_keys);

    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        bool is_requested = strstr(profile->event, KMEM_REQUESTED) != NULL;
        ledger.lost += profile->lost;
        spending_add(&ledger.total, profile->total, is_requested);
        for (size_t j = 0; j < profile->n_rows; j++) {
            const Pfleet__Row *row = profile->rows[j];
            spending_add(spending_of(&ledger, by_key, row), row->self, is_requested);
        }
    }
    g_ptr_array_sort(ledger.rows, compare_spendings);
    return ledger;
}

static json_t *put_spending(json_t *object, const Spending *spending)
{
    json_put(object, "allocations", json_sum(spending->allocations));
    json_put(object, "requested", json_sum(spending->requested));
    json_put(object, "allocated", json_sum(spending->allocated));
    json_put(object, "wasted", json_sum(waste_of(spending)));
    json_put(object, "wasted_percent", json_percent(waste_percent(spending)));
    return object;
}

static void print_json(const Canvas *canvas, const Answer *answer, const Ledger *ledger)
{
    json_t *outer = json_outer_members(answer);
    JsonStream stream = {canvas->file};

    json_put(outer, "total", put_spending(json_object(), &ledger->total));
    json_put(outer, "lost", json_sum(ledger->lost));
    json_stream_open(&stream, outer, "rows");
    for (guint i = 0; i < ledger->rows->len; i++) {
        const Spending *spending = ledger->rows->pdata[i];
        json_stream_add(
            &stream, put_spending(json_key_cells(answer->reply, spending->row->cells), spending));
    }
    json_stream_close(&stream);
}

static void print_table(Canvas *canvas, const Answer *answer, const Ledger *ledger)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_RULED);

    table_add_column(table, (Column){"allocated", "Allocated"});
    table_add_column(table, (Column){"requested", "Requested"});
    table_add_column(table, (Column){"wasted", "Wasted"});
    table_add_column(table, (Column){"wasted_percent", "Waste"});
    table_add_column(table, (Column){"allocations", "Allocations"});
    table_add_key_columns(table, answer->reply);
    for (guint i = 0; i < ledger->rows->len; i++) {
        const Spending *spending = ledger->rows->pdata[i];
        table_add_count(table, spending->allocated);
        table_add_count(table, spending->requested);
        table_add_count(table, waste_of(spending));
        table_add_percent(table, waste_percent(spending));
        table_add_count(table, spending->allocations);
        table_add_key_cells(table, answer->reply, spending->row->cells, NULL);
    }
    table_print(table);
}

static void print_header(Canvas *canvas, const Answer *answer, const Ledger *ledger)
{
    const Spending *total = &ledger->total;

    answer_print_source(canvas, answer);
    answer_print_hosts(canvas, answer, NULL);
    canvas_comment(
        canvas, "Allocations: %s, of %s bytes for %s requested (%.1f%% wasted); lost %s samples",
        sum_format_grouped(total->allocations).text, sum_format_grouped(total->allocated).text,
        sum_format_grouped(total->requested).text, waste_percent(total),
        sum_format_grouped(ledger->lost).text);
    canvas_blank_comment(canvas);
}

void render_kmem(Canvas *canvas, const Answer *answer, uint32_t top)
{
    Ledger ledger = add_up(answer->reply);

    if (top != 0 && top < ledger.rows->len) {
        g_ptr_array_set_size(ledger.rows, (int)top);
    }
    if (canvas->format == FORMAT_JSON) {
        print_json(canvas, answer, &ledger);
    } else {
        print_header(canvas, answer, &ledger);
        print_table(canvas, answer, &ledger);
    }
    g_ptr_array_unref(ledger.rows);
}
