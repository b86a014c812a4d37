// The view HISTOGRAMS. A store keeps a histogram as samples, and this file rebuilds it from them.
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "model/histogram.h"
#include "query/events.h"

// One of the store's rows, with the bin that it counts.
typedef struct {
    const char **cells;
    Bin bin;
    uint64_t count;
    Sum sum;
} BinRow;

// The last key gives the bin, and is not shown.
static size_t cell_count(const ReplyBuilder *builder)
{
    return builder->parsed->grouping.key_count - 1;
}

static int compare_groups(const ReplyBuilder *builder, const BinRow *first, const BinRow *second)
{
    int order = 0;

    for (size_t i = 0; i < cell_count(builder) && order == 0; i++) {
        order = strcmp(first->cells[i], second->cells[i]);
    }
    return order ?: strcmp(first->bin.key, second->bin.key);
}

static int compare_bins(const void *a, const void *b, void *builder)
{
    const BinRow *first = a;
    const BinRow *second = b;

    return compare_groups(builder, first, second)
               ?: (first->bin.low > second->bin.low) - (first->bin.low < second->bin.low);
}

// An array of BinRow, by group and then by bucket.
static GArray *read_bins(ReplyBuilder *builder, const EventCoverage *event, const GArray *rows)
{
    GArray *bins = g_array_sized_new(false, false, sizeof(BinRow), rows->len);
    const Pfleet__Query *query = builder->parsed->query;
    Sum unreadable = 0;

    for (size_t i = 0; i < rows->len; i++) {
        const SampleRow *row = &g_array_index(rows, SampleRow, i);
        BinRow bin_row = {row->cells, .count = row->self.samples, .sum = row->self.weight};
        if (bin_row.count == 0 || !bin_parse(row->cells[cell_count(builder)], &bin_row.bin)) {
            unreadable += bin_row.count;
            continue;
        }
        if (query->n_own_keys > 0 &&
            !text_matches_any(query->own_keys, query->n_own_keys, bin_row.bin.key)) {
            continue;
        }
        if (!query->by_own_key) {
            bin_row.bin.key[0] = '\0';
        }
        g_array_append_val(bins, bin_row);
    }
    if (unreadable > 0) {
        reply_notice(builder, "%s samples of '%s' name no bucket, and are left out",
                     sum_format_grouped(unreadable).text, event->name);
    }
    g_array_sort_with_data(bins, compare_bins, builder);
    return bins;
}

static void add_failures(ReplyBuilder *builder, Pfleet__Histogram *histogram, GHashTable *by_name,
                         const BinRow *bin_row)
{
    Pfleet__Failures *failures = g_hash_table_lookup(by_name, bin_row->bin.error);

    if (failures == NULL) {
        failures = MESSAGE_NEW(builder->arena, failures);
        failures->name = arena_strdup(builder->arena, bin_row->bin.error);
        g_hash_table_insert(by_name, failures->name, failures);
        REPLY_APPEND(builder, histogram, failures, failures);
    }
    failures->count += bin_row->count;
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

static void fill_histogram(ReplyBuilder *builder, Pfleet__Histogram *histogram, const BinRow *bins,
                           size_t length)
{
    g_autoptr(GHashTable) failures = g_hash_table_new(g_str_hash, g_str_equal);
    BinRow bucket = {0};
    Sum sum = 0;

    for (const BinRow *bin_row = bins; bin_row < bins + length; bin_row++) {
        sum += bin_row->sum;
        bucket.sum += bin_row->sum;
        bucket.count += bin_row->count;
        if (bin_row->bin.error[0] != '\0') {
            add_failures(builder, histogram, failures, bin_row);
        }
        if (bin_row + 1 == bins + length || bin_row[1].bin.low != bin_row->bin.low) {
            REPLY_APPEND(builder, histogram, low, bin_row->bin.low);
            REPLY_APPEND(builder, histogram, count, bucket.count);
            REPLY_APPEND(builder, histogram, mean, (double)bucket.sum / (double)bucket.count);
            bucket = (BinRow){0};
        }
    }
    histogram->sum = wide_new(builder->arena, sum);
    g_qsort_with_data(histogram->failures, (int)histogram->n_failures, sizeof(Pfleet__Failures *),
                      compare_failures, NULL);
}

static int compare_sums(const void *a, const void *b, void *unused)
{
    Sum first = wide_value((*(Pfleet__Histogram *const *)a)->sum);
    Sum second = wide_value((*(Pfleet__Histogram *const *)b)->sum);

    return (first < second) - (first > second);
}

static void fill_table(ReplyBuilder *builder, Pfleet__HistogramTable *table, const GArray *bins)
{
    const BinRow *all = (const BinRow *)bins->data;

    for (size_t first = 0, end = 0; first < bins->len; first = end) {
        while (end < bins->len && compare_groups(builder, &all[first], &all[end]) == 0) {
            table->count += all[end++].count;
        }
        Pfleet__Histogram *histogram = MESSAGE_NEW(builder->arena, histogram);
        histogram->cells = reply_cells(builder, all[first].cells, &histogram->n_cells);
        histogram->n_cells = cell_count(builder);
        histogram->own_key = arena_strdup(builder->arena, all[first].bin.key);
        fill_histogram(builder, histogram, &all[first], end - first);
        REPLY_APPEND(builder, table, rows, histogram);
    }
    // The sort is stable, so ties stay in the order of their keys.
    g_qsort_with_data(table->rows, (int)table->n_rows, sizeof(Pfleet__Histogram *), compare_sums,
                      NULL);
    table->n_rows = reply_row_count(builder, table->n_rows);
}

// Each host chooses which histograms it records, so one may cover only a small part of the fleet.
static void note_few_hosts(ReplyBuilder *builder, const EventCoverage *event)
{
    Grouping by_host = {&(SortKey){KEY_HOST, SCOPE_BATCH}, 1};
    g_autoptr(Snapshot) snapshot =
        snapshot_open(builder->store, &builder->parsed->filter, &by_host, NULL);
    g_autoptr(GArray) rows =
        snapshot != NULL ? snapshot_rows(snapshot, event, &by_host, &(SampleTotal){0}, NULL) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (rows == NULL || rows->len == 0 || rows->len >= builder->reply->n_hosts) {
        return;
    }
    for (size_t i = 0; i < rows->len; i++) {
        g_ptr_array_add(names, (char *)g_array_index(rows, SampleRow, i).cells[0]);
    }
    g_ptr_array_sort(names, text_compare);
    reply_notice(builder, "'%s' has values from only %u of the %zu hosts: %s",
                 histogram_name(event->name), names->len, builder->reply->n_hosts,
                 reply_list(builder, names));
}

static bool add_table(ReplyBuilder *builder, const EventCoverage *event, const Grouping *grouping,
                      GError **error)
{
    SampleTotal total;
    g_autoptr(GArray) rows = snapshot_rows(builder->snapshot, event, grouping, &total, error);

    if (rows == NULL) {
        return false;
    }
    g_autoptr(GArray) bins = read_bins(builder, event, rows);
    Pfleet__HistogramTable *table = MESSAGE_NEW(builder->arena, histogram_table);

    table->name = arena_strdup(builder->arena, histogram_name(event->name));
    table->unit = arena_strdup(builder->arena, event->unit);
    table->lost = event->lost;
    table->all_count = event->samples;
    fill_table(builder, table, bins);
    REPLY_APPEND(builder, builder->reply, histograms, table);
    if (builder->reply->n_hosts > 1) {
        note_few_hosts(builder, event);
    }
    return true;
}

static bool choose_histograms(ReplyBuilder *builder, const char *glob, void *chosen, GError **error)
{
    g_autoptr(GPtrArray) events = events_matching(builder, glob);

    for (size_t i = 0; i < events->len; i++) {
        if (!g_ptr_array_find(chosen, events->pdata[i], NULL)) {
            g_ptr_array_add(chosen, events->pdata[i]);
        }
    }
    return events->len > 0 || reply_fail_no_histogram(builder, glob, error);
}

// Widens a default time bucket to the hosts' interval, since a shorter one would show false gaps.
static Grouping choose_grouping(const ReplyBuilder *builder)
{
    Grouping grouping = builder->parsed->grouping;
    const GArray *hosts = builder->coverage->hosts;
    bool is_default = grouping.bucket_ns > 0 && builder->parsed->query->bucket_ns == 0;

    for (size_t i = 0; is_default && i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->batches > 0 && host->interval_ns % grouping.bucket_ns == 0) {
            grouping.bucket_ns = MAX(grouping.bucket_ns, host->interval_ns);
        }
    }
    return grouping;
}

// Warns if the buckets are much shorter than the time between batches. A recording has no fixed
// interval, so its batches are taken to be spread evenly over the range.
static void note_gaps(ReplyBuilder *builder, int64_t bucket_ns)
{
    const Coverage *coverage = builder->coverage;

    for (size_t i = 0; bucket_ns > 0 && i < coverage->hosts->len; i++) {
        const HostCoverage *host = &g_array_index(coverage->hosts, HostCoverage, i);
        uint64_t range_ns = (uint64_t)coverage->until_ns - (uint64_t)coverage->since_ns;
        if (host->batches > 0 && ((uint64_t)host->interval_ns ?: range_ns / host->batches) / 3 >
                                     (uint64_t)bucket_ns / 2) {
            reply_notice(builder,
                         "batches are further apart than %s, and each counts at its start, so a "
                         "gap need not be a quiet time: raise --bucket",
                         duration_format(bucket_ns).text);
            return;
        }
    }
}

bool reply_histograms(ReplyBuilder *builder, GError **error)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    Pfleet__Reply *reply = builder->reply;
    Grouping grouping = choose_grouping(builder);
    bool has_values = false;

    reply->bucket_ns = (uint64_t)grouping.bucket_ns;
    reply->n_keys = cell_count(builder);
    if (!events_choose(builder, choose_histograms, events, error)) {
        return false;
    }
    note_gaps(builder, grouping.bucket_ns);
    for (size_t i = 0; i < events->len; i++) {
        if (!add_table(builder, events->pdata[i], &grouping, error)) {
            return false;
        }
        has_values |= reply->histograms[i]->n_rows > 0;
    }
    return has_values || reply_fail_no_values(builder, error);
}
