#include "aggregator/store/sqlite/read/pieces.h"

#include <math.h>

#include "aggregator/store/plan.h"
#include "base/tuple_table.h"

// A pool cannot divide each member's weights by that member's own time. One whose time is further
// than this from the median is read as well, to correct the rates.
#define RATE_TOLERANCE 0.01

// The windows of a slice that one pool holds.
typedef struct {
    struct {
        int64_t pool;
    } key;
    GArray *members; // indexes of windows
} Crowd;

typedef struct {
    FileSlice *slice;
    const Grouping *grouping;
    uint32_t event;
    Detail detail;
    double *in_bucket; // by window
    double *in_range;
    GArray *pieces;
} Choice;

static TupleTable *gather_crowds(const FileSlice *slice)
{
    TupleTable *crowds = TUPLE_TABLE_NEW(Crowd);

    for (uint32_t i = 0; i < slice->windows->len; i++) {
        Crowd *crowd = tuple_table_put(crowds, &slice_window(slice, i)->pool, NULL);
        crowd->members = crowd->members ?: g_array_new(false, false, sizeof(uint32_t));
        g_array_append_val(crowd->members, i);
    }
    return crowds;
}

static void free_crowds(TupleTable *crowds)
{
    for (uint32_t i = 0; i < tuple_table_count(crowds); i++) {
        g_array_unref(((Crowd *)tuple_table_at(crowds, i))->members);
    }
    tuple_table_free(crowds);
}

static uint32_t member(const Crowd *crowd, size_t index)
{
    return g_array_index(crowd->members, uint32_t, index);
}

// The pool, if the slice has all of its members and the grouping tells none of them apart.
static bool find_pool(FileSlice *slice, const Grouping *grouping, const Crowd *crowd, Pool *pool)
{
    *pool = pool_read(slice->sql, crowd->key.pool, slice->arena);
    if (pool->members != crowd->members->len) {
        return false;
    }
    Cells first = window_cells(slice, slice_window(slice, member(crowd, 0)), grouping);
    for (size_t i = 1; i < crowd->members->len; i++) {
        Cells cells = window_cells(slice, slice_window(slice, member(crowd, i)), grouping);
        if (memcmp(&cells, &first, sizeof cells) != 0) {
            return false;
        }
    }
    return true;
}

static double samples_of_member(const FileSlice *slice, const Crowd *crowd, size_t index)
{
    return (double)window_samples(slice_window(slice, member(crowd, index)));
}

static bool keeps_deleted(const FileSlice *slice, const Crowd *crowd, const Pool *pool)
{
    uint64_t samples = 0;

    for (size_t i = 0; i < crowd->members->len; i++) {
        samples += window_samples(slice_window(slice, member(crowd, i)));
    }
    return window_samples(&pool->window) > samples;
}

// Whether one factor for all members would put much of their rate in the wrong place.
static bool blurs(const FileSlice *slice, const Crowd *crowd, const double *factors)
{
    double samples = 0;
    double whole = 0;
    double misplaced = 0;

    for (size_t i = 0; i < crowd->members->len; i++) {
        samples += samples_of_member(slice, crowd, i);
        whole += samples_of_member(slice, crowd, i) * factors[member(crowd, i)];
    }
    for (size_t i = 0; i < crowd->members->len && whole > 0; i++) {
        misplaced +=
            samples_of_member(slice, crowd, i) * fabs(factors[member(crowd, i)] - whole / samples);
    }
    return misplaced > whole * RATE_TOLERANCE;
}

DayFit pieces_fit_of_days(FileSlice *slice, const Grouping *grouping)
{
    TupleTable *crowds = gather_crowds(slice);
    g_autofree double *in_bucket = NULL;
    g_autofree double *in_range = NULL;
    bool names_hosts = (keys_of_grouping(grouping) & KEY_BIT(KEY_HOST)) != 0;
    DayFit fit = DAYS_SUFFICE;

    for (uint32_t i = 0; i < tuple_table_count(crowds) && fit != DAYS_HIDE_HOSTS; i++) {
        const Crowd *crowd = tuple_table_at(crowds, i);
        Pool pool;
        if (slice_window(slice, member(crowd, 0))->level != LEVEL_DAY) {
            continue;
        }
        in_bucket = in_bucket ?: windows_rate_factors(slice, grouping->bucket_ns, NULL);
        in_range = in_range ?: windows_rate_factors(slice, 0, NULL);
        if (!find_pool(slice, grouping, crowd, &pool)) {
            fit = DAYS_HIDE_HOSTS;
        } else if (keeps_deleted(slice, crowd, &pool)) {
            fit = names_hosts ? DAYS_HIDE_HOSTS : DAYS_KEEP_DELETED;
        } else if (blurs(slice, crowd, in_bucket) || blurs(slice, crowd, in_range)) {
            fit = MAX(fit, DAYS_BLUR_RATES);
        }
    }
    free_crowds(crowds);
    return fit;
}

// Adds a piece like `model` for each of the event's blobs in a window or a pool.
static void add_blobs(Choice *choice, const Window *holder, Piece model)
{
    bool has_summary = holder->is_pool ? holder->level >= LEVEL_5M : holder->level == LEVEL_HOUR;
    bool takes_summary = has_summary && choice->detail < DETAIL_STACKS;
    Cursor list = holder->series;

    for (SeriesReading series; series_reading_next(&list, &series);) {
        if (series.event == choice->event && series.blob != 0 &&
            (series.tree == 0) == takes_summary) {
            model.tree = series.tree;
            model.blob = window_blob_id(holder, &series);
            g_array_append_val(choice->pieces, model);
        }
    }
}

static RateFactors factors_of(const Choice *choice, uint32_t window)
{
    return (RateFactors){choice->in_bucket[window], choice->in_range[window]};
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const Crowd *crowd, const double *by_window)
{
    g_autofree double *values = g_new(double, crowd->members->len);

    for (size_t i = 0; i < crowd->members->len; i++) {
        values[i] = by_window[member(crowd, i)];
    }
    qsort(values, crowd->members->len, sizeof *values, compare_doubles);
    return values[crowd->members->len / 2];
}

// A day's window has no samples of its own with which to correct anything.
static bool is_odd(const Choice *choice, uint32_t window, RateFactors usual)
{
    RateFactors own = factors_of(choice, window);

    return slice_window(choice->slice, window)->level != LEVEL_DAY &&
           (fabs(own.in_bucket - usual.in_bucket) > usual.in_bucket * RATE_TOLERANCE ||
            fabs(own.in_range - usual.in_range) > usual.in_range * RATE_TOLERANCE);
}

// The mean of the usual members' factors by weight, which keeps the rate of the whole exact.
static RateFactors pool_factors(const Choice *choice, const Crowd *crowd, RateFactors usual)
{
    RateFactors sum = {0};
    double weights = 0;

    for (size_t i = 0; i < crowd->members->len; i++) {
        uint32_t window = member(crowd, i);
        if (!is_odd(choice, window, usual)) {
            double weight =
                (double)window_total(slice_window(choice->slice, window), choice->event).weight;
            sum.in_bucket += weight * choice->in_bucket[window];
            sum.in_range += weight * choice->in_range[window];
            weights += weight;
        }
    }
    return weights > 0 ? (RateFactors){sum.in_bucket / weights, sum.in_range / weights} : sum;
}

static void add_pool(Choice *choice, const Crowd *crowd, const Pool *pool)
{
    RateFactors usual = {median(crowd, choice->in_bucket), median(crowd, choice->in_range)};
    RateFactors shared = pool_factors(choice, crowd, usual);

    add_blobs(
        choice, &pool->window,
        (Piece){slice_window(choice->slice, member(crowd, 0)), .factors = shared, .is_pool = true});
    for (size_t i = 0; i < crowd->members->len; i++) {
        const Window *window = slice_window(choice->slice, member(crowd, i));
        RateFactors own = factors_of(choice, member(crowd, i));
        RateFactors rest = {own.in_bucket - shared.in_bucket, own.in_range - shared.in_range};
        if (is_odd(choice, member(crowd, i), usual)) {
            add_blobs(choice, window,
                      (Piece){window, .factors = rest, .only_corrects_rates = true});
        }
    }
}

static void add_crowd(Choice *choice, const Crowd *crowd)
{
    bool has_stacks = slice_window(choice->slice, member(crowd, 0))->level < LEVEL_HOUR;
    Pool pool;

    if (choice->detail <= (has_stacks ? DETAIL_STACKS : DETAIL_HOSTS) && crowd->key.pool != 0 &&
        find_pool(choice->slice, choice->grouping, crowd, &pool)) {
        add_pool(choice, crowd, &pool);
        return;
    }
    for (size_t i = 0; i < crowd->members->len; i++) {
        const Window *window = slice_window(choice->slice, member(crowd, i));
        add_blobs(choice, window, (Piece){window, .factors = factors_of(choice, member(crowd, i))});
    }
}

// A cohort's functions are much the same from blob to blob, so they stay in the CPU's caches.
static int compare_pieces(const void *a, const void *b)
{
    const Piece *first = a;
    const Piece *second = b;

    if (first->tree != second->tree) {
        return first->tree < second->tree ? -1 : 1;
    }
    if (first->window->cohort != second->window->cohort) {
        return first->window->cohort < second->window->cohort ? -1 : 1;
    }
    return (first->blob > second->blob) - (first->blob < second->blob);
}

GArray *pieces_choose(FileSlice *slice, const EventCoverage *event, const Grouping *grouping)
{
    g_autofree double *in_bucket = windows_rate_factors(slice, grouping->bucket_ns, NULL);
    g_autofree double *in_range = windows_rate_factors(slice, 0, NULL);
    TupleTable *crowds = gather_crowds(slice);
    Choice choice = {
        .slice = slice,
        .grouping = grouping,
        .event = event->id,
        .detail = detail_needed(&slice->filter, grouping),
        .in_bucket = in_bucket,
        .in_range = in_range,
        .pieces = g_array_new(false, false, sizeof(Piece)),
    };

    for (uint32_t i = 0; i < tuple_table_count(crowds) && slice_tick(slice); i++) {
        add_crowd(&choice, tuple_table_at(crowds, i));
    }
    free_crowds(crowds);
    g_array_sort(choice.pieces, compare_pieces);
    return choice.pieces;
}
