// The snapshot is opened as if all were as usual, which it nearly always is, and opened again if
// the hosts that it finds show otherwise.
#include "store/read/key_planning.h"

#include "base/clock.h"
#include "store/detail.h"
#include "store/entries.h"

static bool is_process_label(const SortKey *key, const Coverage *coverage)
{
    for (size_t i = 0; i < coverage->host_infos->len && key->id == KEY_LABEL; i++) {
        if (host_info_has_process_label(coverage->host_infos->pdata[i], key->name)) {
            return true;
        }
    }
    return false;
}

static bool is_lasting_attribute(const SortKey *key)
{
    return (key->id == KEY_SERVICE || key->id == KEY_ATTRIBUTE) && key->life == KEPT_WITH_FUNCTIONS;
}

static bool has_data_of_first_release(const Coverage *coverage)
{
    for (size_t i = 0; i < coverage->host_infos->len; i++) {
        if (!((const HostInfo *)coverage->host_infos->pdata[i])->has_lasting_attributes) {
            return true;
        }
    }
    return false;
}

// What summaries cannot tell of the key; NULL if they tell all.
static char *describe_gap(const SortKey *key, const Coverage *coverage)
{
    if (!is_lasting_attribute(key)) {
        return NULL;
    }
    if (has_data_of_first_release(coverage)) {
        return g_strdup_printf(
            "what was stored before pfleet was upgraded has no %s, and counts %s", key->name,
            key->id == KEY_SERVICE ? "under its host's label service, or as unknown"
                                   : "as unknown");
    }
    return key->lasting_values != NULL
               ? g_strdup_printf("a %s that is not like %s may count as unknown", key->name,
                                 key->lasting_values)
               : NULL;
}

// Both change the keys, and tell whether they did.
static bool use_process_labels(GPtrArray *keys, const Coverage *coverage)
{
    bool has_changed = false;

    for (size_t i = 0; i < keys->len; i++) {
        SortKey *key = keys->pdata[i];
        if (is_process_label(key, coverage)) {
            key->scope = SCOPE_TASK;
            has_changed = true;
        }
    }
    return has_changed;
}

static bool fill_gaps_from_stacks(GPtrArray *keys, const Coverage *coverage)
{
    for (size_t i = 0; i < keys->len; i++) {
        SortKey *key = keys->pdata[i];
        g_autofree char *gap = describe_gap(key, coverage);
        if (gap == NULL) {
            continue;
        }
        if (coverage->since_ns >= coverage->stacks_since_ns) {
            key->life = KEPT_WITH_STACKS;
            return true;
        }
        g_autofree char *caveat =
            g_strdup_printf("stacks before %s have expired, and without them %s",
                            moment_format(coverage->stacks_since_ns).text, gap);
        // A query may both select and group by the key.
        if (!g_ptr_array_find_with_equal_func(coverage->caveats, caveat, g_str_equal, NULL)) {
            g_ptr_array_add(coverage->caveats, g_steal_pointer(&caveat));
        }
    }
    return false;
}

static GPtrArray *list_keys(Condition *conditions, size_t condition_count, SortKey *keys,
                            size_t key_count)
{
    GPtrArray *list = g_ptr_array_new();

    for (size_t i = 0; i < condition_count; i++) {
        g_ptr_array_add(list, &conditions[i].key);
    }
    for (size_t i = 0; i < key_count; i++) {
        g_ptr_array_add(list, &keys[i]);
    }
    return list;
}

Snapshot *snapshot_open_planning_keys(Store *store, const Filter *filter, Condition *conditions,
                                      Grouping *grouping, SortKey *keys, GError **error)
{
    g_autoptr(GPtrArray) all_keys =
        list_keys(conditions, filter->condition_count, keys, grouping->key_count);
    bool wants_lines = grouping->with_lines;
    Filter seeking = *filter;

    seeking.seeks_process_labels = true;
    grouping->with_lines = false;
    Snapshot *snapshot = snapshot_open(store, &seeking, grouping, error);
    if (snapshot == NULL) {
        return NULL;
    }
    const Coverage *coverage = snapshot_coverage(snapshot);
    bool has_changed = use_process_labels(all_keys, coverage);

    if (detail_needed(filter, grouping) < DETAIL_STACKS) {
        has_changed |= fill_gaps_from_stacks(all_keys, coverage);
    }
    grouping->with_lines = wants_lines && coverage->since_ns >= coverage->batches_since_ns;
    if (has_changed || grouping->with_lines) {
        snapshot_close(snapshot);
        snapshot = snapshot_open(store, filter, grouping, error);
    }
    if (snapshot != NULL && wants_lines && !grouping->with_lines) {
        coverage = snapshot_coverage(snapshot);
        g_ptr_array_add(
            coverage->caveats,
            g_strdup_printf("the stacks have no source lines, since those are kept only "
                            "from %s on (tier batch)",
                            moment_format(coverage->batches_since_ns).text));
    }
    return snapshot;
}
