// Another pfleet database. It may be far larger than $TMPDIR, so it is not staged: reading only
// opens it, and its batches go straight to their destination.
#include "aggregator/store/replay.h"
#include "aggregator/store/slice.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/import/reader.h"

enum {
    HOSTS_NAMED_MAX = 4
};

struct Database {
    const char *name;
    Store *store; // until its turn, only of a temporary copy, which cannot be opened again
    int64_t start_ns;
    int64_t end_ns;
    int64_t shift_ns;
};

// A database on its way out.
typedef struct {
    Import *import;
    const Database *database;
    BatchSink sink;
    void *context;
    Sum samples;
    Sum samples_expected;
} Move;

void database_free(Database *database)
{
    g_clear_pointer(&database->store, store_close);
    g_free(database);
}

static bool find_extent(Store *store, Extent *extent, GError **error)
{
    g_autoptr(Catalogue) catalogue = store_catalogue(store, NULL, error);
    g_autoptr(GArray) captures = catalogue != NULL ? store_captures(store, error) : NULL;

    if (captures == NULL) {
        return false;
    }
    if (catalogue->hosts->len > 0) {
        extent_add(extent, (Extent){1, 0, catalogue->first_start_ns, catalogue->last_end_ns});
    }
    for (size_t i = 0; i < captures->len; i++) {
        const CaptureOutline *capture = &g_array_index(captures, CaptureOutline, i);
        extent_add(extent, (Extent){1, 0, capture->start_ns, capture->end_ns});
    }
    return extent->batches > 0 ||
           fail(error, ERROR_INVALID, "it is empty\nhint: check that it is the right database");
}

static bool check_source(const Reading *reading, GError **error)
{
    if (reading->import->options.event != NULL) {
        return fail(error, ERROR_USAGE,
                    "a database's events keep their names\nhint: leave out --event");
    }
    // By a second import an aggregator would have rolled batches up into what looks like new data.
    return !store_is_being_written(reading->path) ||
           fail(error, ERROR_FAILED,
                "it is being written\n"
                "hint: stop what writes it, or import a copy made with `pfleet backup -i %s COPY`",
                reading->name);
}

bool read_database(Reading *reading, GError **error)
{
    Import *import = reading->import;
    g_autoptr(Store) store =
        check_source(reading, error) ? store_open(reading->path, STORE_READ, error) : NULL;
    Extent extent = {0};

    if (store == NULL || !find_extent(store, &extent, error)) {
        return false;
    }
    Database database = {reading->name, NULL, extent.start_ns, extent.end_ns};
    database.shift_ns = import->options.has_start ? import->options.start_ns - extent.start_ns : 0;
    GPtrArray *symbols = extent_shift(&extent, database.shift_ns, error)
                             ? store_list_symbols(store, import->arena, error)
                             : NULL;
    if (symbols == NULL) {
        return false;
    }
    g_ptr_array_extend_and_steal(import->symbols, symbols);
    database.store = reading->is_copy ? g_steal_pointer(&store) : NULL;
    g_ptr_array_add(import->databases, g_memdup2(&database, sizeof database));
    reading->is_deferred = true;
    return true;
}

static Sum count_samples(const Slice *slice)
{
    const GArray *events = slice_coverage(slice)->events;
    Sum samples = 0;

    for (size_t i = 0; i < events->len; i++) {
        samples += g_array_index(events, EventCoverage, i).samples;
    }
    return samples;
}

// Only for the line of progress, so it may leave out the captures, or fail.
static Sum estimate_samples(Store *store, const Database *database)
{
    Filter filter = {database->start_ns, database->end_ns + 1};
    g_autoptr(Slice) slice = slice_open(store, &filter, &(Grouping){.stacks = true}, NULL);

    return slice != NULL ? count_samples(slice) : 0;
}

static bool move_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    Move *move = context;

    batch->start_ns += move->database->shift_ns;
    Extent extent = extent_of(batch);
    extent_add(&move->import->total, extent);
    move->samples += extent.samples;
    move->import->percent = (unsigned)MIN(100 * move->samples / (move->samples_expected + 1), 99);
    return parts_deliver(batch, move->sink, move->context, error);
}

static bool note_summaries(Import *import, Store *store, const Database *database, int64_t until_ns,
                           GError **error)
{
    Filter filter = {database->start_ns, until_ns};
    g_autoptr(Slice) slice = slice_open(store, &filter, &(Grouping){0}, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (slice == NULL) {
        return false;
    }
    const GArray *hosts = slice_coverage(slice)->hosts;
    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->batches > 0) {
            g_ptr_array_add(names, (char *)host->origin->host);
        }
    }
    if (names->len > 0) {
        g_autofree char *list = text_summary((char **)names->pdata, names->len, HOSTS_NAMED_MAX);
        g_ptr_array_add(import->notices,
                        g_strdup_printf("%s: the summaries from %s cannot be moved, as their "
                                        "stacks have expired: %s samples and the counters of %s\n"
                                        "hint: keep the file, and read them with -i",
                                        database->name,
                                        moment_format_range(database->start_ns, until_ns).text,
                                        sum_format_grouped(count_samples(slice)).text, list));
    }
    return true;
}

bool database_deliver(Database *database, Import *import, BatchSink sink, void *context,
                      GError **error)
{
    g_autoptr(Store) store =
        g_steal_pointer(&database->store) ?: store_open(database->name, STORE_READ, error);
    int64_t since_ns = 0;

    if (store == NULL) {
        return false;
    }
    Move move = {import, database, sink, context, 0, estimate_samples(store, database)};
    ReplayOptions replay = {import->options.host, import->options.labels, move_batch, &move};

    return store_replay(store, &replay, &since_ns, error) &&
           (since_ns <= database->start_ns ||
            note_summaries(import, store, database, since_ns, error));
}
