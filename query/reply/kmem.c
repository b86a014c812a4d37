#include "query/reply/kmem.h"

#include <string.h>

#include "query/reply/figures.h"

static void free_row(void *pointer)
{
    g_free(((KmemRow *)pointer)->key);
    g_free(pointer);
}

static void add_amount(KmemRow *sums, const Pfleet__Amount *amount, bool is_requested)
{
    if (is_requested) {
        sums->requested += wide_value(amount->weight);
    } else {
        sums->allocated += wide_value(amount->weight);
        sums->allocations += amount->samples;
    }
}

// Requested and allocated bytes come from separate samples, so after a loss they may not match.
Sum kmem_wasted(const KmemRow *sums)
{
    return sums->allocated - MIN(sums->requested, sums->allocated);
}

double kmem_wasted_percent(const KmemRow *sums)
{
    return percent_of(kmem_wasted(sums), sums->allocated);
}

static KmemRow *find_or_add_row(KmemSummary *summary, GTree *by_key, const Pfleet__Row *row)
{
    g_autoptr(GString) key = g_string_new(NULL);

    for (size_t i = 0; i < row->n_cells; i++) {
        g_string_append_printf(key, "%s\1", row->cells[i]);
    }
    KmemRow *sums = g_tree_lookup(by_key, key->str);
    if (sums == NULL) {
        sums = g_new(KmemRow, 1);
        *sums = (KmemRow){row, g_strdup(key->str)};
        g_ptr_array_add(summary->rows, sums);
        g_tree_insert(by_key, sums->key, sums);
    }
    return sums;
}

static int compare_rows(const void *a, const void *b)
{
    const KmemRow *first = *(KmemRow *const *)a;
    const KmemRow *second = *(KmemRow *const *)b;

    if (first->allocated != second->allocated) {
        return first->allocated > second->allocated ? -1 : 1;
    }
    return strcmp(first->key, second->key);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
}

KmemSummary kmem_summarize(const Pfleet__Reply *reply, const char *requested_mark, uint32_t top)
{
    KmemSummary summary = {g_ptr_array_new_with_free_func(free_row)};
    g_autoptr(GTree) by_key = g_tree_new(compare_keys);

    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        bool is_requested = strstr(profile->event, requested_mark) != NULL;
        summary.lost += profile->lost;
        add_amount(&summary.total, profile->total, is_requested);
        for (size_t j = 0; j < profile->n_rows; j++) {
            const Pfleet__Row *row = profile->rows[j];
            add_amount(find_or_add_row(&summary, by_key, row), row->self, is_requested);
        }
    }
    g_ptr_array_sort(summary.rows, compare_rows);
    if (top != 0 && top < summary.rows->len) {
        g_ptr_array_set_size(summary.rows, (int)top);
    }
    return summary;
}

void kmem_summary_clear(KmemSummary *summary)
{
    g_ptr_array_unref(summary->rows);
}
