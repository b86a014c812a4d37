#include "aggregator/store/sqlite/database.h"
#include "aggregator/store/sqlite/windows.h"
#include "base/clock.h"
#include "base/tuple_table.h"

enum {
    TICKS_PER_CHECK = 256
};

typedef struct {
    struct {
        int64_t host;
        int64_t bucket;
    } key;
    double seconds;
} CoveredTime;

static void clear_notice(void *notice)
{
    g_ptr_array_unref(((NoticeCoverage *)notice)->hosts);
}

Slice *slice_open(Store *store, const Filter *filter, GError **error)
{
    g_autoptr(Slice) slice = g_new0(Slice, 1);

    slice->sql = store_sql(store);
    slice->filter = *filter;
    slice->arena = arena_new();
    slice->lexicon = lexicon_new(slice->sql, &slice->filter);
    slice->windows = g_array_new(false, false, sizeof(Window));
    slice->coverage.hosts = g_array_new(false, false, sizeof(HostCoverage));
    slice->coverage.events = g_array_new(false, false, sizeof(EventCoverage));
    slice->coverage.notices = g_array_new(false, false, sizeof(NoticeCoverage));
    g_array_set_clear_func(slice->coverage.notices, clear_notice);

    // Unlike BEGIN, this also works on a writer's handle between commits.
    SQL_RUN(slice->sql, "SAVEPOINT slice");
    slice_survey(slice);
    return sql_check(slice->sql, error) ? g_steal_pointer(&slice) : NULL;
}

void slice_close(Slice *slice)
{
    SQL_RUN(slice->sql, "RELEASE slice");
    sql_check(slice->sql, NULL); // it only read, so nothing is lost
    g_array_unref(slice->coverage.notices);
    g_array_unref(slice->coverage.events);
    g_array_unref(slice->coverage.hosts);
    g_array_unref(slice->windows);
    lexicon_free(slice->lexicon);
    arena_free(slice->arena);
    g_free(slice);
}

const Coverage *slice_coverage(const Slice *slice)
{
    return &slice->coverage;
}

bool slice_alive(Slice *slice)
{
    const Watch *watch = slice->filter.watch;

    if (slice->sql->cancelled || (watch != NULL && watch->is_cancelled)) {
        sql_fail(slice->sql, "the query was cancelled");
    }
    if (slice->filter.deadline_ns != 0 && clock_monotonic_ns() > slice->filter.deadline_ns) {
        sql_fail(slice->sql, "the query ran out of time\n"
                             "hint: ask for less, with --since, --until or --host");
    }
    return sql_ok(slice->sql);
}

bool slice_tick(Slice *slice)
{
    return ++slice->ticks % TICKS_PER_CHECK == 0 ? slice_alive(slice) : sql_ok(slice->sql);
}

void slice_check_size(Slice *slice, size_t count)
{
    if (count > SLICE_ANSWER_MAX) {
        sql_fail(slice->sql,
                 "the answer has more than %s rows or frames\n"
                 "hint: use fewer keys, or ask for less, with --since, --until or --host",
                 sum_format_grouped(SLICE_ANSWER_MAX).text);
    }
}

static int64_t bucket_start_ns(const Window *window, int64_t bucket_ns)
{
    return bucket_ns > 0 ? window->start_ns / bucket_ns * bucket_ns : 0;
}

Cells window_cells(Slice *slice, const Window *window, const Grouping *grouping)
{
    Cells cells = {0};

    for (size_t i = 0; i < grouping->key_count; i++) {
        const SortKey *key = &grouping->keys[i];
        if (key->id == KEY_TIME) {
            Short time = moment_format_rfc3339(bucket_start_ns(window, grouping->bucket_ns));
            cells.at[i] = lexicon_intern(slice->lexicon, time.text);
        } else if (key->scope == SCOPE_BATCH) {
            cells.at[i] = lexicon_intern(slice->lexicon, origin_value(&window->origin->facts, key));
        }
    }
    return cells;
}

const char **cells_text(Slice *slice, const Cells *cells, const Grouping *grouping)
{
    const char **text = arena_alloc(slice->arena, grouping->key_count * sizeof *text);

    for (size_t i = 0; i < grouping->key_count; i++) {
        text[i] = lexicon_text(slice->lexicon, cells->at[i]);
    }
    return text;
}

static CoveredTime *covered_time(TupleTable *table, const Window *window, int64_t bucket_ns)
{
    CoveredTime wanted = {.key = {window->origin->host, bucket_start_ns(window, bucket_ns)}};

    return tuple_table_put(table, &wanted.key, NULL);
}

double *windows_rate_factors(const Slice *slice, int64_t bucket_ns, const bool *counts)
{
    g_autoptr(TupleTable) table = TUPLE_TABLE_NEW(CoveredTime);
    double *factors = g_new0(double, slice->windows->len + 1);

    for (size_t i = 0; i < slice->windows->len; i++) {
        const Window *window = slice_window(slice, i);
        if (counts == NULL || counts[i]) {
            covered_time(table, window, bucket_ns)->seconds += (double)window->duration_ns / 1e9;
        }
    }
    for (size_t i = 0; i < slice->windows->len; i++) {
        const Window *window = slice_window(slice, i);
        // A later part of a split batch has no duration of its own, but it does have an interval.
        if ((window->duration_ns > 0 || window->interval_ns > 0) && (counts == NULL || counts[i])) {
            double seconds = covered_time(table, window, bucket_ns)->seconds;
            factors[i] = seconds > 0 ? 1 / seconds : 0;
        }
    }
    return factors;
}
