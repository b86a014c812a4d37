#include "store/overlap.h"

#include "base/error.h"
#include "base/text.h"
#include "model/batch_check.h"
#include "store/engine.h"

// Data of different sources is never the same, even if its host and its time are.
typedef enum {
    SOURCE_AGENT,
    SOURCE_TIMED,   // a recording, or a profile that says how long it took
    SOURCE_UNTIMED, // a profile that does not
    SOURCE_COUNT,
} BatchSource;

static BatchSource batch_source(int64_t interval_ns, int64_t duration_ns)
{
    return interval_ns > 0 ? SOURCE_AGENT : duration_ns > 0 ? SOURCE_TIMED : SOURCE_UNTIMED;
}

// Arrays of TimeRange, which say when the store has data of one host and source.
typedef struct {
    GArray *all;
    GArray *rolled_up;
    GArray *own; // what an earlier run of this import stored, which is no conflict
} CoveredTimes;

struct StoredBatches {
    const Pfleet__ImportCheck *check;
    TimeRange starts;  // of the batches that have times; empty if none has
    GHashTable *hosts; // a CoveredTimes for each source, for the hosts that the client may see
    Pfleet__ImportVerdicts *verdicts;
};

static CoveredTimes *host_times_new(void)
{
    CoveredTimes *host = g_new(CoveredTimes, SOURCE_COUNT);

    for (BatchSource source = 0; source < SOURCE_COUNT; source++) {
        host[source] = (CoveredTimes){time_ranges_new(), time_ranges_new(), time_ranges_new()};
    }
    return host;
}

static void host_times_free(void *data)
{
    CoveredTimes *host = data;

    for (BatchSource source = 0; source < SOURCE_COUNT; source++) {
        g_array_unref(host[source].all);
        g_array_unref(host[source].rolled_up);
        g_array_unref(host[source].own);
    }
    g_free(host);
}

// A window that was rolled up elsewhere and then imported starts with its hour, at any level.
TimeRange stored_batches_starts(const StoredBatches *stored, Level level,
                                const ExpiryCutoffs *cutoffs)
{
    int64_t period_ns = MAX(levels[level].period_ns, NS_PER_HOUR);
    int64_t finer_ns = level > LEVEL_BATCH ? cutoffs->of[levels[level - 1].tier] : END_OF_TIME_NS;

    return (TimeRange){round_down(stored->starts.start_ns, period_ns),
                       MIN(round_up(stored->starts.end_ns, NS_PER_HOUR), finer_ns)};
}

// Without an id to go by, a batch of the check with the same host, times and number of samples is
// taken to be a copy.
static void mark_copies(StoredBatches *stored, const StoredWindow *window)
{
    for (size_t i = 0; i < stored->check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = stored->check->batches[i];
        if (batch->start_ns == window->start_ns &&
            batch->duration_ns == (uint64_t)window->duration_ns &&
            batch->samples == window->samples && strcmp(batch->host, window->host) == 0 &&
            stored->verdicts->verdicts[i] == PFLEET__VERDICT__NEW) {
            stored->verdicts->verdicts[i] = PFLEET__VERDICT__OVERLAPS;
        }
    }
}

static void add_range(CoveredTimes *times, const StoredWindow *window, TimeRange range)
{
    time_ranges_add(times->all, range);
    if (window->is_rolled_up) {
        time_ranges_add(times->rolled_up, range);
    }
}

void stored_batches_add_window(StoredBatches *stored, const StoredWindow *window)
{
    CoveredTimes *host = g_hash_table_lookup(stored->hosts, window->host);
    BatchSource source = batch_source(window->interval_ns, window->duration_ns);

    if (host == NULL) {
        return;
    }
    if (window->lacks_id && source != SOURCE_AGENT && !window->is_rolled_up) {
        mark_copies(stored, window);
    }
    if (source == SOURCE_UNTIMED) { // it covers no time, but must still be found
        add_range(&host[source], window, (TimeRange){window->start_ns, window->last_end_ns + 1});
    }
    for (guint i = 0; i < window->ranges->len; i++) {
        add_range(&host[source], window, g_array_index(window->ranges, TimeRange, i));
    }
}

void stored_batches_add_receipt(StoredBatches *stored, size_t index)
{
    if (g_hash_table_contains(stored->hosts, stored->check->batches[index]->host)) {
        stored->verdicts->verdicts[index] = PFLEET__VERDICT__STORED;
    }
}

static TimeRange range_at(const Pfleet__BatchOutline *batch, size_t index)
{
    return (TimeRange){batch->start_ns + (int64_t)batch->reported_ns[2 * index],
                       batch->start_ns + (int64_t)batch->reported_ns[2 * index + 1]};
}

static BatchSource source_of(const Pfleet__BatchOutline *batch)
{
    return batch_source((int64_t)batch->interval_ns, (int64_t)batch->duration_ns);
}

static CoveredTimes *times_of(const StoredBatches *stored, const Pfleet__BatchOutline *batch)
{
    CoveredTimes *host = g_hash_table_lookup(stored->hosts, batch->host);

    return &host[source_of(batch)];
}

// Returns the parts of `ranges` that are outside `taken`. Both must be sorted and merged.
static GArray *subtract(const GArray *ranges, const GArray *taken)
{
    GArray *rest = time_ranges_new();
    guint next = 0;

    for (guint i = 0; i < ranges->len; i++) {
        TimeRange range = g_array_index(ranges, TimeRange, i);
        for (; next < taken->len; next++) {
            TimeRange cut = g_array_index(taken, TimeRange, next);
            TimeRange before = {range.start_ns, MIN(cut.start_ns, range.end_ns)};
            g_array_append_vals(rest, &before, before.start_ns < before.end_ns);
            range.start_ns = MAX(range.start_ns, cut.end_ns);
            if (cut.end_ns > range.end_ns) {
                break;
            }
        }
        g_array_append_vals(rest, &range, range.start_ns < range.end_ns);
    }
    return rest;
}

static void keep_foreign(GArray **ranges, const GArray *own)
{
    g_autoptr(GArray) whole = *ranges;

    time_ranges_merge(whole);
    *ranges = subtract(whole, own);
}

static void keep_foreign_times(void *name, void *host, void *unused)
{
    for (BatchSource source = 0; source < SOURCE_COUNT; source++) {
        CoveredTimes *times = &((CoveredTimes *)host)[source];
        time_ranges_merge(times->own);
        keep_foreign(&times->all, times->own);
        keep_foreign(&times->rolled_up, times->own);
    }
}

// The index of the first of these merged ranges that ends after the moment.
static guint first_ending_after(const GArray *ranges, int64_t moment_ns)
{
    guint low = 0;

    for (guint high = ranges->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(ranges, TimeRange, middle).end_ns > moment_ns) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

// Starts are rounded and clocks corrected, so neighbours may overlap a little.
static bool overlaps(const Pfleet__BatchOutline *batch, const CoveredTimes *times)
{
    bool conflicts_with_any = batch->is_rolled_up || source_of(batch) == SOURCE_AGENT;
    const GArray *foreign = conflicts_with_any ? times->all : times->rolled_up;
    int64_t slack_ns = MIN(MAX((int64_t)batch->interval_ns / 4, TIME_GAP_IGNORED_NS),
                           (int64_t)batch->duration_ns / 2);
    guint next = first_ending_after(foreign, batch->start_ns);

    for (size_t i = 0; i < batch->n_reported_ns / 2; i++) {
        TimeRange range = range_at(batch, i);
        for (; next < foreign->len; next++) {
            TimeRange other = g_array_index(foreign, TimeRange, next);
            if (MIN(range.end_ns, other.end_ns) - MAX(range.start_ns, other.start_ns) > slack_ns) {
                return true;
            }
            if (other.end_ns > range.end_ns) {
                break;
            }
        }
    }
    return false;
}

static void judge(const StoredBatches *stored, const Pfleet__ImportCheck *check)
{
    Pfleet__Verdict *verdicts = stored->verdicts->verdicts;

    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        for (size_t j = 0; j < batch->n_reported_ns / 2 && verdicts[i] == PFLEET__VERDICT__STORED;
             j++) {
            time_ranges_add(times_of(stored, batch)->own, range_at(batch, j));
        }
    }
    g_hash_table_foreach(stored->hosts, keep_foreign_times, NULL);
    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        if (verdicts[i] != PFLEET__VERDICT__STORED &&
            g_hash_table_contains(stored->hosts, batch->host) &&
            overlaps(batch, times_of(stored, batch))) {
            verdicts[i] = PFLEET__VERDICT__OVERLAPS;
        }
    }
}

static bool is_valid(const Pfleet__BatchOutline *batch)
{
    uint64_t greatest_ns = MAX(batch->duration_ns, batch->interval_ns);

    for (size_t i = 0; i < batch->n_reported_ns; i++) {
        greatest_ns = MAX(greatest_ns, batch->reported_ns[i]);
    }
    return batch->id.len == BATCH_ID_SIZE && batch->start_ns >= 0 &&
           batch->start_ns <= BATCH_START_MAX_NS && batch->clock_offset_ns >= -batch->start_ns &&
           batch->clock_offset_ns <= BATCH_START_MAX_NS - batch->start_ns &&
           greatest_ns <= (uint64_t)(INT64_MAX - BATCH_START_MAX_NS);
}

static bool add_hosts(StoredBatches *stored, const Pfleet__ImportCheck *check, GStrv allowed,
                      GError **error)
{
    TimeRange *starts = &stored->starts;

    for (size_t i = 0; i < check->n_batches; i++) {
        const Pfleet__BatchOutline *batch = check->batches[i];
        if (!is_valid(batch)) {
            return fail(error, ERROR_INVALID,
                        "the id or the times of batches[%zu] are past a batch's limits\n"
                        "hint: docs/internals/protocol.md lists them",
                        i);
        }
        if (batch->n_reported_ns > 0) {
            starts->start_ns = MIN(starts->start_ns, batch->start_ns);
            starts->end_ns = MAX(starts->end_ns, batch->start_ns + 1);
        }
        if (!g_hash_table_contains(stored->hosts, batch->host) &&
            (allowed == NULL || text_matches_any(allowed, g_strv_length(allowed), batch->host))) {
            g_hash_table_insert(stored->hosts, batch->host, host_times_new());
        }
    }
    return (check->n_batches <= IMPORT_CHECK_BATCHES_MAX &&
            starts->end_ns - starts->start_ns <= NS_PER_HOUR) ||
           fail(error, ERROR_INVALID,
                "a check of an import has more than %d batches, or more than an hour of them\n"
                "hint: send it in pieces",
                IMPORT_CHECK_BATCHES_MAX);
}

Pfleet__ImportVerdicts *store_check_import(Store *store, const Pfleet__ImportCheck *check,
                                           GStrv allowed, Arena *arena, GError **error)
{
    g_autoptr(GHashTable) hosts =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, host_times_free);
    StoredBatches stored = {check, {END_OF_TIME_NS, 0}, hosts, MESSAGE_NEW(arena, import_verdicts)};

    for (size_t i = 0; i < check->n_batches; i++) {
        MESSAGE_APPEND(arena, stored.verdicts, verdicts, PFLEET__VERDICT__NEW);
    }
    if (!add_hosts(&stored, check, allowed, error) ||
        !store->engine->find_stored_batches(store, check, &stored, error)) {
        return NULL;
    }
    judge(&stored, check);
    return stored.verdicts;
}
