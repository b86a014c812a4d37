#include "query/gauge.h"

#include <string.h>

#include "base/error.h"
#include "model/event_name.h"

// Averages are added up as fixed-point numbers, and rounded once.
enum {
    FRACTION_BITS = 32
};

// In place of a cell of the key time.
#define WHOLE_RANGE ""

struct GaugeAverage {
    ReplyBuilder *builder;
    const EventCoverage *event;

    // The query's grouping, with the key host at its end unless it had that key already.
    Grouping grouping;
    SortKey keys[SORT_KEYS_MAX + 1];
    bool has_added_host;

    Snapshot *snapshot;
    GHashTable *counts; // numbers of measurements, by count_key()
    GPtrArray *shares;  // the arrays of HostShare that the results point to
};

// Whose measurements a row or a node adds up.
typedef struct {
    const char *host;
    const char *bucket;
} MeasurementSet;

static const SortKey host_and_time[] = {
    {KEY_HOST, SCOPE_BATCH, "host"},
    {KEY_TIME, SCOPE_BATCH, "time"},
};

bool gauge_is_measurement_counter(const EventCoverage *event)
{
    return !event->sampled && strcmp(event->unit, GAUGE_MEASUREMENTS_UNIT) == 0;
}

GaugeAverage *gauge_new(ReplyBuilder *builder, const EventCoverage *event)
{
    if (!event->is_gauge) {
        return NULL;
    }
    GaugeAverage *gauge = g_new0(GaugeAverage, 1);
    Grouping *grouping = &gauge->grouping;

    gauge->builder = builder;
    gauge->event = event;
    gauge->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gauge->shares = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    gauge->has_added_host = true;
    *grouping = builder->parsed->grouping;
    for (size_t i = 0; i < grouping->key_count; i++) {
        gauge->keys[i] = grouping->keys[i];
        gauge->has_added_host &= grouping->keys[i].id != KEY_HOST;
    }
    if (gauge->has_added_host) {
        gauge->keys[grouping->key_count++] = host_and_time[0];
    }
    grouping->keys = gauge->keys;
    grouping->by_host = grouping->top = grouping->stacks_max = 0; // these apply after averaging
    return gauge;
}

void gauge_free(GaugeAverage *gauge)
{
    g_clear_pointer(&gauge->snapshot, snapshot_close);
    g_ptr_array_unref(gauge->shares);
    g_hash_table_unref(gauge->counts);
    g_free(gauge);
}

static char *count_key(MeasurementSet set)
{
    return g_strconcat(set.bucket, "\n", set.host, NULL);
}

static size_t count_of(const GaugeAverage *gauge, MeasurementSet set)
{
    g_autofree char *key = count_key(set);

    return GPOINTER_TO_SIZE(g_hash_table_lookup(gauge->counts, key));
}

static void add_count(GaugeAverage *gauge, MeasurementSet set, Sum more)
{
    size_t count = count_of(gauge, set) + (size_t)more;

    g_hash_table_insert(gauge->counts, count_key(set), GSIZE_TO_POINTER(count));
}

// NULL if the sender counted no measurements.
static const EventCoverage *find_measurement_counter(const GaugeAverage *gauge)
{
    const GArray *events = snapshot_coverage(gauge->snapshot)->events;

    for (size_t i = 0; i < events->len; i++) {
        const EventCoverage *event = &g_array_index(events, EventCoverage, i);
        if (gauge_is_measurement_counter(event) && strcmp(event->name, gauge->event->name) == 0) {
            return event;
        }
    }
    return NULL;
}

static bool count_measurements(GaugeAverage *gauge, GError **error)
{
    const EventCoverage *counter = find_measurement_counter(gauge);
    int64_t bucket_ns = gauge->grouping.bucket_ns;
    Grouping grouping = {host_and_time, bucket_ns > 0 ? 2 : 1, bucket_ns};

    if (counter == NULL) {
        reply_notice(
            gauge->builder,
            "%s is a gauge, but its sender did not count its measurements, so they are "
            "added up and not averaged\nhint: docs/internals/protocol.md tells how to count them",
            gauge->event->name);
        return true;
    }
    g_autoptr(GArray) sums = snapshot_counters(gauge->snapshot, counter, NULL, &grouping, error);
    for (size_t i = 0; sums != NULL && i < sums->len; i++) {
        const CounterSum *sum = &g_array_index(sums, CounterSum, i);
        add_count(gauge, (MeasurementSet){sum->cells[0], WHOLE_RANGE}, sum->value);
        if (bucket_ns > 0) {
            add_count(gauge, (MeasurementSet){sum->cells[0], sum->cells[1]}, sum->value);
        }
    }
    return sums != NULL;
}

// A fixed-point number.
static Sum average(Sum weight, size_t measurements)
{
    return (weight << FRACTION_BITS) / MAX(measurements, 1);
}

static Sum round_average(Sum fixed_point)
{
    return (fixed_point + ((Sum)1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
}

// NULL unless the query compares hosts.
static GArray *new_shares(GaugeAverage *gauge)
{
    if (gauge->builder->parsed->grouping.by_host == 0) {
        return NULL;
    }
    GArray *shares = g_array_new(false, false, sizeof(HostShare));

    g_ptr_array_add(gauge->shares, shares);
    return shares;
}

// Adds one host's average to a sum whose weight is a fixed-point number, and to `shares` if that is
// not NULL.
static void add_average(const GaugeAverage *gauge, MeasurementSet set, const Amount *amount,
                        Amount *sum, GArray *shares)
{
    Sum weight = average(amount->weight, count_of(gauge, set));
    HostShare share = {set.host, {round_average(weight), amount->samples}};

    amount_add(sum, &(Amount){weight, amount->samples});
    if (shares != NULL) {
        g_array_append_val(shares, share);
    }
}

static bool average_total(GaugeAverage *gauge, SampleTotal *total, GError **error)
{
    g_autoptr(GArray) hosts =
        snapshot_rows(gauge->snapshot, gauge->event, &(Grouping){host_and_time, 1}, total, error);
    GArray *shares = new_shares(gauge);
    Amount sum = {0};

    for (size_t i = 0; hosts != NULL && i < hosts->len; i++) {
        const SampleRow *row = &g_array_index(hosts, SampleRow, i);
        add_average(gauge, (MeasurementSet){row->cells[0], WHOLE_RANGE}, &row->self, &sum, shares);
    }
    total->amount = (Amount){round_average(sum.weight), sum.samples};
    total->shares = shares;
    return hosts != NULL;
}

// The query's own snapshot may not tell hosts apart, so the gauge needs another. That one stays
// NULL, with a notice, if the whole range is too old for it.
static bool open_snapshot(GaugeAverage *gauge, SampleTotal *total, GError **error)
{
    ReplyBuilder *builder = gauge->builder;

    *total = (SampleTotal){0};
    if (gauge->grouping.key_count > SORT_KEYS_MAX) {
        return fail(error, ERROR_USAGE,
                    "'%s' is a gauge, which can be sorted by at most %d keys other than host\n"
                    "hint: leave out a key",
                    gauge->event->name, SORT_KEYS_MAX - 1);
    }
    if (!reply_open_snapshot(builder, &builder->parsed->filter, &gauge->grouping,
                             gauge->event->name, &gauge->snapshot, error)) {
        return false;
    }
    return gauge->snapshot == NULL ||
           (count_measurements(gauge, error) && average_total(gauge, total, error));
}

static void apply_cell(MeasurementSet *set, const char *key, const char *cell)
{
    if (strcmp(key, "host") == 0) {
        set->host = cell;
    } else if (strcmp(key, "time") == 0) {
        set->bucket = cell;
    }
}

static int compare_rows(const void *a, const void *b, void *builder)
{
    return reply_compare_rows(builder, a, b);
}

// The rows differ only in their hosts.
static SampleRow merge_rows(GaugeAverage *gauge, const SampleRow *first, const SampleRow *end)
{
    GArray *shares = new_shares(gauge);
    bool by_children = gauge->grouping.children;
    SampleRow merged = *first;

    merged.self = merged.children = (Amount){0};
    merged.shares = shares;
    for (const SampleRow *row = first; row < end; row++) {
        MeasurementSet set = {.bucket = WHOLE_RANGE};
        for (size_t i = 0; i < gauge->grouping.key_count; i++) {
            apply_cell(&set, gauge->keys[i].name, row->cells[i]);
        }
        add_average(gauge, set, &row->self, &merged.self, by_children ? NULL : shares);
        add_average(gauge, set, &row->children, &merged.children, by_children ? shares : NULL);
    }
    merged.self.weight = round_average(merged.self.weight);
    merged.children.weight = round_average(merged.children.weight);
    return merged;
}

GArray *gauge_rows(GaugeAverage *gauge, SampleTotal *total, GError **error)
{
    g_autoptr(GArray) merged = g_array_new(false, false, sizeof(SampleRow));

    if (!open_snapshot(gauge, total, error)) {
        return NULL;
    }
    if (gauge->snapshot == NULL) {
        return g_steal_pointer(&merged);
    }
    g_autoptr(GArray) rows =
        snapshot_rows(gauge->snapshot, gauge->event, &gauge->grouping, &(SampleTotal){0}, error);
    if (rows == NULL) {
        return NULL;
    }
    g_array_sort_with_data(rows, compare_rows, gauge->builder);
    const SampleRow *all = (const void *)rows->data;
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && reply_compare_rows(gauge->builder, &all[first], &all[end]) == 0) {
            end++;
        }
        SampleRow row = merge_rows(gauge, &all[first], &all[end]);
        g_array_append_val(merged, row);
    }
    return g_steal_pointer(&merged);
}

// Copies the tree without the frames of an added key host. Its weights are fixed-point averages.
static MergedTree *merge_hosts(const GaugeAverage *gauge, const MergedTree *from)
{
    MergedTree *to = merged_tree_new();
    uint32_t count = merged_tree_node_count(from);
    g_autofree uint32_t *copies = g_new0(uint32_t, count + 1);
    g_autofree MeasurementSet *sets = g_new0(MeasurementSet, count + 1);

    sets[0] = (MeasurementSet){"", WHOLE_RANGE};
    for (uint32_t i = 1; i <= count; i++) {
        const MergedNode *node = merged_tree_node(from, i);
        MergedFrame frame = merged_tree_frame(from, node->key.frame);

        sets[i] = sets[node->key.parent];
        apply_cell(&sets[i], frame.key, frame.name);
        copies[i] = copies[node->key.parent];
        if (!gauge->has_added_host || strcmp(frame.key, "host") != 0) {
            copies[i] = merged_tree_add_node(to, copies[i], merged_tree_add_frame(to, frame));
        }
        if (node->samples > 0 && copies[i] != 0) {
            merged_tree_add_samples(to, copies[i], node->samples,
                                    average(node->weight, count_of(gauge, sets[i])));
        }
    }
    return to;
}

// Carries each node's rounding error over to the next, so that the weights add up to the total.
static void round_weights(MergedTree *tree)
{
    g_autoptr(GArray) nodes = merged_tree_take_nodes(tree);
    Sum so_far = 0;

    for (size_t i = 0; i < nodes->len; i++) {
        const MergedNode *node = &g_array_index(nodes, MergedNode, i);
        Sum weight = round_average(so_far + node->weight) - round_average(so_far);

        so_far += node->weight;
        merged_tree_add_samples(tree, merged_tree_add_node(tree, node->key.parent, node->key.frame),
                                node->samples, weight);
    }
}

MergedTree *gauge_tree(GaugeAverage *gauge, SampleTotal *total, GError **error)
{
    size_t stacks_max = gauge->builder->parsed->grouping.stacks_max;

    if (!open_snapshot(gauge, total, error)) {
        return NULL;
    }
    if (gauge->snapshot == NULL) {
        return merged_tree_new();
    }
    g_autoptr(MergedTree) by_host =
        snapshot_tree(gauge->snapshot, gauge->event, &gauge->grouping, &(SampleTotal){0}, error);
    if (by_host == NULL) {
        return NULL;
    }
    MergedTree *tree = merge_hosts(gauge, by_host);
    round_weights(tree);
    if (stacks_max > 0) {
        merged_tree_prune(tree, stacks_max);
    }
    return tree;
}
