#include "store/sqlite/read/snapshot.h"

#include "base/clock.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/captures.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/read/blob_selection.h"
#include "store/sqlite/read/coverage.h"

enum {
    TICKS_PER_CHECK = 256
};

typedef struct {
    uint64_t key; // the host's name
    Amount amount;
} HostAmount;

static const char *const day_caveats[DAYS_HIDE_HOSTS + 1] = {
    [DAYS_KEEP_DELETED] =
        "this includes samples of deleted hosts: old days are kept for whole groups",
};

Grouping grouping_with_host(const Grouping *grouping, SortKey keys[static SORT_KEYS_MAX])
{
    Grouping wider = *grouping;

    for (size_t i = 0; i < grouping->key_count; i++) {
        keys[i] = grouping->keys[i];
    }
    keys[wider.key_count++] = (SortKey){KEY_HOST, SCOPE_BATCH};
    wider.keys = keys;
    return wider;
}

static DayFit try_plan(FileSnapshot *snapshot, const Plan *plan, Grouping grouping)
{
    SortKey keys[SORT_KEYS_MAX];

    survey_windows(snapshot, plan);
    grouping = grouping.by_host > 0 ? grouping_with_host(&grouping, keys) : grouping;
    grouping.bucket_ns = plan->bucket_ns;
    return plan->detail == DETAIL_FUNCTIONS ? pieces_fit_of_days(snapshot, &grouping)
                                            : DAYS_SUFFICE;
}

// Whether the group rollups of whole days will do shows only once their windows are known.
static Plan find_windows(FileSnapshot *snapshot, Plan asked, const Grouping *grouping)
{
    Plan plan = plan_settle(asked);
    DayFit fit = try_plan(snapshot, &plan, *grouping);

    if (fit != DAYS_SUFFICE) {
        plan.prefers_hours = true;
        fit = try_plan(snapshot, &plan, *grouping);
    }
    if (fit == DAYS_HIDE_HOSTS) {
        asked.detail = DETAIL_HOSTS;
        plan = plan_settle(asked);
        try_plan(snapshot, &plan, *grouping);
    }
    plan_explain(&plan, &asked, snapshot->base.coverage.caveats);
    if (day_caveats[fit] != NULL) {
        g_ptr_array_add(snapshot->base.coverage.caveats, g_strdup(day_caveats[fit]));
    }
    return plan;
}

// Only stacks tell what twins weigh together with their callees. False if some have expired.
static bool mind_twins(FileSnapshot *snapshot, const Grouping *grouping)
{
    Filter *filter = &snapshot->filter;

    if (!grouping_has_callers(grouping) || detail_needed(filter, grouping) != DETAIL_FUNCTIONS ||
        !symbol_overlay_have_twins(&snapshot->overlay, filter->since_ns)) {
        return true;
    }
    filter->has_twins =
        filter->capture != NULL || filter->since_ns >= marks_read(snapshot->sql).of[TIER_1H];
    return filter->has_twins;
}

static void survey(FileSnapshot *snapshot, const Grouping *grouping)
{
    const Filter *filter = &snapshot->filter;
    Coverage *coverage = &snapshot->base.coverage;
    Plan asked = {filter->since_ns, filter->until_ns, grouping->bucket_ns,
                  detail_needed(filter, grouping)};

    if (filter->capture != NULL) {
        asked.capture = capture_find(snapshot->sql, filter->capture);
    } else {
        asked.cutoffs = cutoffs_read(snapshot->sql);
    }
    Plan plan = find_windows(snapshot, asked, grouping);

    if (plan.since_ns >= plan.until_ns && asked.since_ns < asked.until_ns) {
        g_autofree char *cause = plan_explain_nothing(&plan);
        sql_fail_no_data(snapshot->sql, cause);
    }
    coverage->since_ns = plan.since_ns;
    coverage->until_ns = plan.until_ns;
    coverage->bucket_ns = plan.bucket_ns;
    survey_coverage(snapshot, &plan);
}

Snapshot *file_snapshot_open(Store *store, const Filter *filter, const Grouping *grouping,
                             GError **error)
{
    FileSnapshot *snapshot = g_new0(FileSnapshot, 1);
    g_autoptr(Snapshot) base = &snapshot->base;

    *base = snapshot_empty(store->engine);
    snapshot->sql = file_store(store)->sql;
    snapshot->filter = *filter;
    snapshot->arena = arena_new();
    snapshot->resolver = resolver_new(snapshot->sql, &snapshot->filter);
    snapshot->uploaded = uploaded_symbols_new(snapshot->sql);
    snapshot->windows = g_array_new(false, false, sizeof(Window));

    sql_begin_reading(snapshot->sql);
    snapshot_alive(snapshot);
    snapshot->overlay = symbol_overlay_new(snapshot->sql);
    bool is_exact = mind_twins(snapshot, grouping);
    survey(snapshot, grouping);
    if (!is_exact) {
        g_ptr_array_add(snapshot->base.coverage.caveats,
                        g_strdup("functions that `symbols add` gave one name may have more "
                                 "children than shown: the range's first stacks have expired"));
    }
    return sql_check(snapshot->sql, error) ? g_steal_pointer(&base) : NULL;
}

void file_snapshot_close(Snapshot *base)
{
    FileSnapshot *snapshot = file_snapshot(base);

    sql_end_reading(snapshot->sql);
    g_array_unref(snapshot->windows);
    uploaded_symbols_free(snapshot->uploaded);
    symbol_overlay_clear(&snapshot->overlay);
    resolver_free(snapshot->resolver);
    arena_free(snapshot->arena);
    g_free(snapshot);
}

bool snapshot_alive(FileSnapshot *snapshot)
{
    return resolver_alive(snapshot->resolver);
}

bool snapshot_tick(FileSnapshot *snapshot)
{
    return ++snapshot->ticks % TICKS_PER_CHECK == 0 ? snapshot_alive(snapshot)
                                                    : sql_ok(snapshot->sql);
}

void snapshot_check_size(FileSnapshot *snapshot, size_t count)
{
    snapshot_check_count(count, sql_failure(snapshot->sql));
}

static int64_t bucket_start_ns(const Window *window, int64_t bucket_ns)
{
    return bucket_ns > 0 ? window->start_ns / bucket_ns * bucket_ns : 0;
}

static uint32_t time_cell(FileSnapshot *snapshot, int64_t start_ns)
{
    if (snapshot->last_time.text == 0 || snapshot->last_time.start_ns != start_ns) {
        snapshot->last_time.start_ns = start_ns;
        snapshot->last_time.text =
            resolver_intern(snapshot->resolver, moment_format_rfc3339(start_ns).text);
    }
    return snapshot->last_time.text;
}

Cells window_cells(FileSnapshot *snapshot, const Window *window, const Grouping *grouping)
{
    IdResolver *resolver = snapshot->resolver;
    Cells cells = {0};

    for (size_t i = 0; i < grouping->key_count; i++) {
        const SortKey *key = &grouping->keys[i];
        if (key->id == KEY_TIME) {
            cells.at[i] = time_cell(snapshot, bucket_start_ns(window, grouping->bucket_ns));
        } else if (key->scope == SCOPE_BATCH) {
            const KnownHostInfo *host_info = resolver_host_info(resolver, window->host_info);
            cells.at[i] = key->id == KEY_HOST
                              ? host_info->host
                              : resolver_intern(resolver, host_info_value(&host_info->facts, key));
        }
    }
    return cells;
}

const char **cells_text(FileSnapshot *snapshot, const Cells *cells, const Grouping *grouping)
{
    const char **text = arena_alloc(snapshot->arena, grouping->key_count * sizeof *text);

    for (size_t i = 0; i < grouping->key_count; i++) {
        text[i] = resolver_text(snapshot->resolver, cells->at[i]);
    }
    return text;
}

void windows_find_periods(const FileSnapshot *snapshot, uint32_t event, SampleTotal *total)
{
    g_autoptr(TupleTable) hosts = TUPLE_TABLE_NEW(HostAmount);

    for (size_t i = 0; i < snapshot->windows->len; i++) {
        const Window *window = snapshot_window(snapshot, i);
        uint64_t host = resolver_host_info(snapshot->resolver, window->host_info)->host;
        SeriesReading sum = window_total(window, event);
        if (sum.samples > 0) {
            HostAmount *entry = tuple_table_put(hosts, &host, NULL);
            amount_add(&entry->amount, &(Amount){sum.weight, sum.samples});
        }
    }
    for (uint32_t i = 0; i < tuple_table_count(hosts); i++) {
        const Amount *amount = &((const HostAmount *)tuple_table_at(hosts, i))->amount;
        double period = (double)amount->weight / (double)amount->samples;
        total->least_period = i == 0 ? period : MIN(total->least_period, period);
        total->most_period = MAX(total->most_period, period);
    }
}
