// The view HISTOGRAMS: the samples that carry a histogram, made one again.
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "model/histogram.h"
#include "query/events.h"

// One of the store's rows, with its frame read.
typedef struct {
    const char **cells;
    Bin bin;
    uint64_t count;
    Sum sum;
} Entry;

// The last key is the frame's.
static size_t cell_count(const Answer *answer)
{
    return answer->question->grouping.key_count - 1;
}

static int compare_groups(const Answer *answer, const Entry *first, const Entry *second)
{
    int order = 0;

    for (size_t i = 0; i < cell_count(answer) && order == 0; i++) {
        order = strcmp(first->cells[i], second->cells[i]);
    }
    return order ?: strcmp(first->bin.key, second->bin.key);
}

static int compare_entries(const void *a, const void *b, void *answer)
{
    const Entry *first = a;
    const Entry *second = b;

    return compare_groups(answer, first, second)
               ?: (first->bin.low > second->bin.low) - (first->bin.low < second->bin.low);
}

// An array of Entry, by group and then by bucket.
static GArray *read_entries(Answer *answer, const EventCoverage *event, const GArray *rows)
{
    GArray *entries = g_array_sized_new(false, false, sizeof(Entry), rows->len);
    const Pfleet__Query *query = answer->question->query;
    Sum strays = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const SampleRow *row = &g_array_index(rows, SampleRow, i);
        Entry entry = {row->cells, .count = row->self.samples, .sum = row->self.weight};
        if (entry.count == 0 || !bin_parse(row->cells[cell_count(answer)], &entry.bin)) {
            strays += entry.count;
            continue;
        }
        if (query->n_own_keys > 0 &&
            !text_matches_any(query->own_keys, query->n_own_keys, entry.bin.key)) {
            continue;
        }
        if (!query->by_own_key) {
            entry.bin.key[0] = '\0';
        }
        g_array_append_val(entries, entry);
    }
    if (strays > 0) {
        answer_notice(answer, "%s samples of '%s' name no bucket, and are left out",
                      sum_format_grouped(strays).text, event->name);
    }
    g_array_sort_with_data(entries, compare_entries, answer);
    return entries;
}

static void add_failures(Answer *answer, Pfleet__Histogram *histogram, GHashTable *by_name,
                         const Entry *entry)
{
    Pfleet__Failures *failures = g_hash_table_lookup(by_name, entry->bin.error);

    if (failures == NULL) {
        failures = MESSAGE_NEW(answer->arena, failures);
        failures->name = arena_strdup(answer->arena, entry->bin.error);
        g_hash_table_insert(by_name, failures->name, failures);
        ANSWER_APPEND(answer, histogram, failures, failures);
    }
    failures->count += entry->count;
}

static int compare_failures(const void *a, const void *b, void *unused)
{
    const Pfleet__Failures *first = *(Pfleet__Failures *const *)a;
    const Pfleet__Failures *second = *(Pfleet__Failures *const *)b;

    if (first->count != second->count) {
        return first->count > second->count ? -1 : 1;
    }
    return strcmp(first->name, second->name);
}

static void fill_histogram(Answer *answer, Pfleet__Histogram *histogram, const Entry *entries,
                           size_t length)
{
    g_autoptr(GHashTable) failures = g_hash_table_new(g_str_hash, g_str_equal);
    Entry bucket = {0};
    Sum sum = 0;

    for (const Entry *entry = entries; entry < entries + length; entry++) {
        sum += entry->sum;
        bucket.sum += entry->sum;
        bucket.count += entry->count;
        if (entry->bin.error[0] != '\0') {
            add_failures(answer, histogram, failures, entry);
        }
        if (entry + 1 == entries + length || entry[1].bin.low != entry->bin.low) {
            ANSWER_APPEND(answer, histogram, low, entry->bin.low);
            ANSWER_APPEND(answer, histogram, count, bucket.count);
            ANSWER_APPEND(answer, histogram, mean, (double)bucket.sum / (double)bucket.count);
            bucket = (Entry){0};
        }
    }
    histogram->sum = wide_new(answer->arena, sum);
    g_qsort_with_data(histogram->failures, (int)histogram->n_failures, sizeof(Pfleet__Failures *),
                      compare_failures, NULL);
}

static int compare_sums(const void *a, const void *b, void *unused)
{
    Sum first = wide_value((*(Pfleet__Histogram *const *)a)->sum);
    Sum second = wide_value((*(Pfleet__Histogram *const *)b)->sum);

    return (first < second) - (first > second);
}

static void fill_table(Answer *answer, Pfleet__HistogramTable *table, const GArray *entries)
{
    const Entry *all = (const Entry *)entries->data;

    for (size_t first = 0, end = 0; first < entries->len; first = end) {
        while (end < entries->len && compare_groups(answer, &all[first], &all[end]) == 0) {
            table->count += all[end++].count;
        }
        Pfleet__Histogram *histogram = MESSAGE_NEW(answer->arena, histogram);
        histogram->cells = answer_cells(answer, all[first].cells, &histogram->n_cells);
        histogram->n_cells = cell_count(answer);
        histogram->own_key = arena_strdup(answer->arena, all[first].bin.key);
        fill_histogram(answer, histogram, &all[first], end - first);
        ANSWER_APPEND(answer, table, rows, histogram);
    }
    // The sort is stable, so ties stay in the order of their keys.
    g_qsort_with_data(table->rows, (int)table->n_rows, sizeof(Pfleet__Histogram *), compare_sums,
                      NULL);
    table->n_rows = answer_row_count(answer, table->n_rows);
}

// Hosts choose their own histograms, so one may stand for much less of the fleet than it seems to.
static void note_few_hosts(Answer *answer, const EventCoverage *event)
{
    Grouping by_host = {&(SortKey){KEY_HOST, SCOPE_BATCH}, 1};
    g_autoptr(Slice) slice = slice_open(answer->store, &answer->question->filter, &by_host, NULL);
    g_autoptr(GArray) rows =
        slice != NULL ? slice_rows(slice, event, &by_host, &(SampleTotal){0}, NULL) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (rows == NULL || rows->len == 0 || rows->len >= answer->reply->n_hosts) {
        return;
    }
    for (size_t i = 0; i < rows->len; i++) {
        g_ptr_array_add(names, (char *)g_array_index(rows, SampleRow, i).cells[0]);
    }
    g_ptr_array_sort(names, text_compare);
    answer_notice(answer, "'%s' has values from only %u of the %zu hosts: %s",
                  histogram_name(event->name), names->len, answer->reply->n_hosts,
                  answer_list(answer, names));
}

static bool add_table(Answer *answer, const EventCoverage *event, const Grouping *grouping,
                      GError **error)
{
    SampleTotal total;
    g_autoptr(GArray) rows = slice_rows(answer->slice, event, grouping, &total, error);

    if (rows == NULL) {
        return false;
    }
    g_autoptr(GArray) entries = read_entries(answer, event, rows);
    Pfleet__HistogramTable *table = MESSAGE_NEW(answer->arena, histogram_table);

    table->name = arena_strdup(answer->arena, histogram_name(event->name));
    table->unit = arena_strdup(answer->arena, event->unit);
    table->lost = event->lost;
    table->all_count = event->samples;
    fill_table(answer, table, entries);
    ANSWER_APPEND(answer, answer->reply, histograms, table);
    if (answer->reply->n_hosts > 1) {
        note_few_hosts(answer, event);
    }
    return true;
}

static bool choose_histograms(Answer *answer, const char *glob, void *chosen, GError **error)
{
    g_autoptr(GPtrArray) events = events_matching(answer, glob);

    for (size_t i = 0; i < events->len; i++) {
        if (!g_ptr_array_find(chosen, events->pdata[i], NULL)) {
            g_ptr_array_add(chosen, events->pdata[i]);
        }
    }
    return events->len > 0 || answer_fail_no_histogram(answer, glob, error);
}

// A step of time that is shorter than the hosts' batches would leave gaps where there are none.
static Grouping choose_grouping(const Answer *answer)
{
    Grouping grouping = answer->question->grouping;
    const GArray *hosts = answer->coverage->hosts;
    bool is_open = grouping.bucket_ns > 0 && answer->question->query->bucket_ns == 0;

    for (size_t i = 0; is_open && i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->batches > 0 && host->interval_ns % grouping.bucket_ns == 0) {
            grouping.bucket_ns = MAX(grouping.bucket_ns, host->interval_ns);
        }
    }
    return grouping;
}

// A recording has no fixed interval, so its batches are spread over its range.
static void note_gaps(Answer *answer, int64_t bucket_ns)
{
    const Coverage *coverage = answer->coverage;

    for (size_t i = 0; bucket_ns > 0 && i < coverage->hosts->len; i++) {
        const HostCoverage *host = &g_array_index(coverage->hosts, HostCoverage, i);
        uint64_t range_ns = (uint64_t)coverage->until_ns - (uint64_t)coverage->since_ns;
        if (host->batches > 0 && ((uint64_t)host->interval_ns ?: range_ns / host->batches) / 3 >
                                     (uint64_t)bucket_ns / 2) {
            answer_notice(answer,
                          "batches are further apart than %s, and each counts at its start, so a "
                          "gap need not be a quiet time: raise --bucket",
                          duration_format(bucket_ns).text);
            return;
        }
    }
}

bool answer_histograms(Answer *answer, GError **error)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    Pfleet__Reply *reply = answer->reply;
    Grouping grouping = choose_grouping(answer);
    bool has_values = false;

    reply->bucket_ns = (uint64_t)grouping.bucket_ns;
    reply->n_keys = cell_count(answer);
    if (!events_choose(answer, choose_histograms, events, error)) {
        return false;
    }
    note_gaps(answer, grouping.bucket_ns);
    for (size_t i = 0; i < events->len; i++) {
        if (!add_table(answer, events->pdata[i], &grouping, error)) {
            return false;
        }
        has_values |= reply->histograms[i]->n_rows > 0;
    }
    return has_values || answer_fail_no_values(answer, error);
}
