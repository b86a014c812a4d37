// Another pfleet database. It may be far larger than $TMPDIR, so it is not staged: reading only
// opens it, and its batches go straight to their destination.
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/import/reader.h"
#include "store/replay.h"
#include "store/snapshot.h"

enum {
    HOSTS_NAMED_MAX = 4,
    OVERLAPS_NAMED_MAX = 20,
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
    const Receiver *receiver;
    GTree *overlaps; // the Extent of what is left out, by host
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
    g_autoptr(StoreCatalog) catalog = store_catalog(store, NULL, error);
    g_autoptr(GArray) captures = catalog != NULL ? store_captures(store, error) : NULL;

    if (captures == NULL) {
        return false;
    }
    if (catalog->hosts->len > 0) {
        extent_add(extent, (Extent){1, 0, catalog->first_start_ns, catalog->last_end_ns});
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

static Sum count_samples(const Snapshot *snapshot)
{
    const GArray *events = snapshot_coverage(snapshot)->events;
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
    g_autoptr(Snapshot) snapshot = snapshot_open(store, &filter, &(Grouping){.stacks = true}, NULL);

    return snapshot != NULL ? count_samples(snapshot) : 0;
}

static void add_overlap(Move *move, const Pfleet__BatchOutline *batch)
{
    Extent *all = g_tree_lookup(move->overlaps, batch->host);

    if (all == NULL) {
        all = g_new0(Extent, 1);
        g_tree_insert(move->overlaps, g_strdup(batch->host), all);
    }
    extent_add(all,
               (Extent){1, batch->samples, batch->start_ns + (int64_t)batch->reported_ns[0],
                        batch->start_ns + (int64_t)batch->reported_ns[batch->n_reported_ns - 1]});
    move->samples += batch->samples;
}

// Data that is given another time has no clock to have been corrected.
static void shift(const Move *move, int64_t *start_ns, int64_t *clock_offset_ns)
{
    *start_ns += move->database->shift_ns;
    *clock_offset_ns = move->database->shift_ns == 0 ? *clock_offset_ns : 0;
}

static bool check_batches(void *context, Pfleet__ImportCheck *check, Pfleet__Verdict *verdicts,
                          GError **error)
{
    Move *move = context;

    for (size_t i = 0; i < check->n_batches; i++) {
        shift(move, &check->batches[i]->start_ns, &check->batches[i]->clock_offset_ns);
    }
    if (!move->receiver->check(move->receiver->context, check, verdicts, error)) {
        return false;
    }
    for (size_t i = 0; i < check->n_batches; i++) {
        if (verdicts[i] == PFLEET__VERDICT__OVERLAPS && check->batches[i]->n_reported_ns > 0) {
            add_overlap(move, check->batches[i]);
        }
    }
    return true;
}

static void note_overlaps(const Move *move)
{
    Import *import = move->import;
    const char *name = move->database->name;
    Extent rest = {0};
    size_t hosts = 0;

    for (GTreeNode *node = g_tree_node_first(move->overlaps); node != NULL;
         node = g_tree_node_next(node)) {
        const Extent *overlap = g_tree_node_value(node);
        if (++hosts > OVERLAPS_NAMED_MAX) {
            extent_add(&rest, *overlap);
            continue;
        }
        g_ptr_array_add(
            import->notices,
            g_strdup_printf("%s: %s samples of %s from %s overlap what is stored, and are left out",
                            name, sum_format_grouped(overlap->samples).text,
                            (const char *)g_tree_node_key(node),
                            moment_format_range(overlap->start_ns, overlap->end_ns).text));
    }
    if (hosts > OVERLAPS_NAMED_MAX) {
        g_ptr_array_add(import->notices,
                        g_strdup_printf("%s: so are %s samples of %zu more hosts from %s", name,
                                        sum_format_grouped(rest.samples).text,
                                        hosts - OVERLAPS_NAMED_MAX,
                                        moment_format_range(rest.start_ns, rest.end_ns).text));
    }
    if (hosts > 0) {
        g_ptr_array_add(
            import->notices,
            g_strdup_printf(
                "%s: a rolled-up period is left out whole, even if only part of it is stored\n"
                "hint: keep the file, and read those periods with -i",
                name));
        import->has_overlaps = true;
    }
}

static bool move_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    Move *move = context;

    shift(move, &batch->start_ns, &batch->clock_offset_ns);
    Extent extent = extent_of(batch);
    extent_add(&move->import->total, extent);
    move->samples += extent.samples;
    move->import->percent = (unsigned)MIN(100 * move->samples / (move->samples_expected + 1), 99);
    return parts_deliver(batch, move->receiver->sink, move->receiver->context, error);
}

static bool note_summaries(Import *import, Store *store, const Database *database, int64_t until_ns,
                           GError **error)
{
    Filter filter = {database->start_ns, until_ns};
    g_autoptr(Snapshot) snapshot = snapshot_open(store, &filter, &(Grouping){0}, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (snapshot == NULL) {
        return false;
    }
    const GArray *hosts = snapshot_coverage(snapshot)->hosts;
    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->batches > 0) {
            g_ptr_array_add(names, (char *)host->host_info->host);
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
                                        sum_format_grouped(count_samples(snapshot)).text, list));
    }
    return true;
}

static int compare_names(const void *a, const void *b, void *unused)
{
    return strcmp(a, b);
}

bool database_deliver(Database *database, Import *import, const Receiver *receiver, GError **error)
{
    g_autoptr(Store) store =
        g_steal_pointer(&database->store) ?: store_open(database->name, STORE_READ, error);
    int64_t since_ns = 0;

    if (store == NULL) {
        return false;
    }
    g_autoptr(GTree) overlaps = g_tree_new_full(compare_names, NULL, g_free, g_free);
    Move move = {import, database, receiver, overlaps,
                 .samples_expected = estimate_samples(store, database)};
    ReplayOptions replay = {.host = import->options.host,
                            .labels = import->options.labels,
                            .check = check_batches,
                            .sink = move_batch,
                            .context = &move};

    if (!store_replay(store, &replay, &since_ns, error)) {
        return false;
    }
    note_overlaps(&move);
    return since_ns <= database->start_ns ||
           note_summaries(import, store, database, since_ns, error);
}
