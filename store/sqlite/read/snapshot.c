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

static DayFit try_plan(FileSlice *slice, const Plan *plan, Grouping grouping)
{
    SortKey keys[SORT_KEYS_MAX];

    survey_windows(slice, plan);
    grouping = grouping.by_host > 0 ? grouping_with_host(&grouping, keys) : grouping;
    grouping.bucket_ns = plan->bucket_ns;
    return plan->detail == DETAIL_FUNCTIONS ? pieces_fit_of_days(slice, &grouping) : DAYS_SUFFICE;
}

// Whether the pools of whole days will do shows only once their windows are known.
static Plan find_windows(FileSlice *slice, Plan asked, const Grouping *grouping)
{
    Plan plan = plan_settle(asked);
    DayFit fit = try_plan(slice, &plan, *grouping);

    if (fit != DAYS_SUFFICE) {
        plan.prefers_hours = true;
        fit = try_plan(slice, &plan, *grouping);
    }
    if (fit == DAYS_HIDE_HOSTS) {
        asked.detail = DETAIL_HOSTS;
        plan = plan_settle(asked);
        try_plan(slice, &plan, *grouping);
    }
    plan_explain(&plan, &asked, slice->base.coverage.caveats);
    if (day_caveats[fit] != NULL) {
        g_ptr_array_add(slice->base.coverage.caveats, g_strdup(day_caveats[fit]));
    }
    return plan;
}

// Only stacks tell what twins weigh together with their callees. False if some have expired.
static bool mind_twins(FileSlice *slice, const Grouping *grouping)
{
    Filter *filter = &slice->filter;

    if (!grouping_has_callers(grouping) || detail_needed(filter, grouping) != DETAIL_FUNCTIONS ||
        !renames_have_twins(&slice->renames, filter->since_ns)) {
        return true;
    }
    filter->has_twins =
        filter->capture != NULL || filter->since_ns >= marks_read(slice->sql).of[TIER_1H];
    return filter->has_twins;
}

static void survey(FileSlice *slice, const Grouping *grouping)
{
    const Filter *filter = &slice->filter;
    Coverage *coverage = &slice->base.coverage;
    Plan asked = {filter->since_ns, filter->until_ns, grouping->bucket_ns,
                  detail_needed(filter, grouping)};

    if (filter->capture != NULL) {
        asked.capture = capture_find(slice->sql, filter->capture);
    } else {
        asked.horizons = horizons_read(slice->sql);
    }
    Plan plan = find_windows(slice, asked, grouping);

    if (plan.since_ns >= plan.until_ns && asked.since_ns < asked.until_ns) {
        g_autofree char *cause = plan_explain_nothing(&plan);
        sql_fail_no_data(slice->sql, cause);
    }
    coverage->since_ns = plan.since_ns;
    coverage->until_ns = plan.until_ns;
    coverage->bucket_ns = plan.bucket_ns;
    survey_coverage(slice, &plan);
}

Slice *file_slice_open(Store *store, const Filter *filter, const Grouping *grouping, GError **error)
{
    FileSlice *slice = g_new0(FileSlice, 1);
    g_autoptr(Slice) base = &slice->base;

    *base = slice_empty(store->engine);
    slice->sql = file_store(store)->sql;
    slice->filter = *filter;
    slice->arena = arena_new();
    slice->lexicon = lexicon_new(slice->sql, &slice->filter);
    slice->supplied = supplied_new(slice->sql);
    slice->windows = g_array_new(false, false, sizeof(Window));

    sql_begin_reading(slice->sql);
    slice_alive(slice);
    slice->renames = renames_new(slice->sql);
    bool is_exact = mind_twins(slice, grouping);
    survey(slice, grouping);
    if (!is_exact) {
        g_ptr_array_add(slice->base.coverage.caveats,
                        g_strdup("functions that `symbols add` gave one name may have more "
                                 "children than shown: the range's first stacks have expired"));
    }
    return sql_check(slice->sql, error) ? g_steal_pointer(&base) : NULL;
}

void file_slice_close(Slice *base)
{
    FileSlice *slice = file_slice(base);

    sql_end_reading(slice->sql);
    g_array_unref(slice->windows);
    supplied_free(slice->supplied);
    renames_clear(&slice->renames);
    lexicon_free(slice->lexicon);
    arena_free(slice->arena);
    g_free(slice);
}

bool slice_alive(FileSlice *slice)
{
    return lexicon_alive(slice->lexicon);
}

bool slice_tick(FileSlice *slice)
{
    return ++slice->ticks % TICKS_PER_CHECK == 0 ? slice_alive(slice) : sql_ok(slice->sql);
}

void slice_check_size(FileSlice *slice, size_t count)
{
    slice_check_count(count, sql_failure(slice->sql));
}

static int64_t bucket_start_ns(const Window *window, int64_t bucket_ns)
{
    return bucket_ns > 0 ? window->start_ns / bucket_ns * bucket_ns : 0;
}

static uint32_t time_cell(FileSlice *slice, int64_t start_ns)
{
    if (slice->last_time.text == 0 || slice->last_time.start_ns != start_ns) {
        slice->last_time.start_ns = start_ns;
        slice->last_time.text =
            lexicon_intern(slice->lexicon, moment_format_rfc3339(start_ns).text);
    }
    return slice->last_time.text;
}

Cells window_cells(FileSlice *slice, const Window *window, const Grouping *grouping)
{
    Lexicon *lexicon = slice->lexicon;
    Cells cells = {0};

    for (size_t i = 0; i < grouping->key_count; i++) {
        const SortKey *key = &grouping->keys[i];
        if (key->id == KEY_TIME) {
            cells.at[i] = time_cell(slice, bucket_start_ns(window, grouping->bucket_ns));
        } else if (key->scope == SCOPE_BATCH) {
            const KnownOrigin *origin = lexicon_origin(lexicon, window->origin);
            cells.at[i] = key->id == KEY_HOST
                              ? origin->host
                              : lexicon_intern(lexicon, origin_value(&origin->facts, key));
        }
    }
    return cells;
}

const char **cells_text(FileSlice *slice, const Cells *cells, const Grouping *grouping)
{
    const char **text = arena_alloc(slice->arena, grouping->key_count * sizeof *text);

    for (size_t i = 0; i < grouping->key_count; i++) {
        text[i] = lexicon_text(slice->lexicon, cells->at[i]);
    }
    return text;
}

void windows_find_periods(const FileSlice *slice, uint32_t event, SampleTotal *total)
{
    g_autoptr(TupleTable) hosts = TUPLE_TABLE_NEW(HostAmount);

    for (size_t i = 0; i < slice->windows->len; i++) {
        const Window *window = slice_window(slice, i);
        uint64_t host = lexicon_origin(slice->lexicon, window->origin)->host;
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
