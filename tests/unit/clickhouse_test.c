// What only a store in ClickHouse must get right. It needs $PFLEET_TEST_CLICKHOUSE.
#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/format/manifest.h"
#include "store/clickhouse/format/schema.h"
#include "store/clickhouse/handle.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define DAY_SECONDS INT64_C(86400)

typedef struct {
    Store *store;
    Store *other; // another aggregator's handle
    Cluster *cluster;
    Arena *arena;
} World;

static void set_up(World *world, const void *data)
{
    g_autofree char *path = fixture_path("fleet");

    *world = (World){any_store_open(path, STORE_FLEET), any_store_open(path, STORE_FLEET),
                     .arena = arena_new()};
    world->cluster = cluster_store(world->store)->cluster;
}

static void tear_down(World *world, const void *data)
{
    g_assert_true(cluster_check(world->cluster, NULL));
    arena_free(world->arena);
    store_close(world->other);
    store_close(world->store);
}

// The same arguments give the same batch.
static bool try_add(Store *store, const char *host, int64_t second, uint64_t weight, GError **error)
{
    g_autoptr(BatchBuilder) builder = fixture_batch(host, second);

    fixture_series(builder, "cpu-clock", "main;f", 1, weight);
    Pfleet__Batch *batch = batch_builder_finish(builder);
    memset(batch->id.data, 1, batch->id.len);
    return store_add(store, batch, error) && store_commit(store, error);
}

static void add(Store *store, const char *host, int64_t second, uint64_t weight)
{
    g_assert_true(try_add(store, host, second, weight, NULL));
}

// Twice, since rows outlast their cutoff by some minutes.
static void age_to(World *world, int64_t second)
{
    for (int64_t grace_ns = 0; grace_ns <= GRACE_NS; grace_ns += GRACE_NS) {
        fixture_do_jobs(world->store, &RETENTION_DEFAULT,
                        FIXTURE_NOON_NS + second * NS_PER_SECOND + grace_ns, SIZE_MAX);
    }
}

// From the windows' totals and from the samples, over the first day.
static void assert_weight(World *world, uint64_t weight)
{
    Pfleet__Profile *profile = fixture_reply(world->store, world->arena, PFLEET__VIEW__ROWS,
                                             "key=sym since=-43200 until=43200")
                                   ->profiles[0];

    g_assert_cmpuint((uint64_t)wide_value(profile->total->weight), ==, weight);
    g_assert_cmpuint((uint64_t)wide_value(profile->rows[0]->self->weight), ==, weight);
}

static int64_t count_rows(World *world, Tier tier)
{
    return clickhouse_number(
        world->store,
        arena_printf(world->arena,
                     "SELECT count() FROM samples@ WHERE tier = %d AND start_ns < %" PRId64, tier,
                     FIXTURE_NOON_NS + NS_PER_DAY / 2));
}

// As if the aggregator had died before it wrote the receipt, each time.
static void a_copy_without_a_receipt_counts_once(World *world, const void *data)
{
    static const int64_t ages[] = {0, 600, 7200, 3 * DAY_SECONDS, 20 * DAY_SECONDS};

    add(world->store, "web1", 0, 5);
    for (size_t i = 0; i < G_N_ELEMENTS(ages); i++) {
        add(world->store, "clock", MAX(ages[i], DAY_SECONDS), 1);
        age_to(world, ages[i]);
        schema_delete(world->cluster, "receipts", "batch != 0");
        add(world->other, "web1", 0, 5);
        g_assert_cmpint(count_rows(world, TIER_BATCH), >, 0);
        assert_weight(world, 5);
    }
    age_to(world, 21 * DAY_SECONDS);
    assert_weight(world, 5);
}

static void samples_without_their_window_do_not_count(World *world, const void *data)
{
    add(world->store, "web1", 0, 5);
    add(world->store, "web1", 10, 70);
    schema_delete(world->cluster, "windows", "has(series_low, 70)");
    assert_weight(world, 5);
    age_to(world, 7200);
    assert_weight(world, 5);
}

// Two aggregators roll up unlike sets of batches at once, and either manifest may win.
static void every_manifest_is_right(World *world, const void *data)
{
    g_autoptr(Metadata) empty = metadata_read(world->cluster, METADATA_BIT(METADATA_MANIFEST));
    g_auto(Manifest) none = manifest_of(empty);

    add(world->store, "web1", 0, 1);
    age_to(world, 7200);
    g_autoptr(Metadata) metadata = metadata_read(world->cluster, METADATA_BIT(METADATA_MANIFEST));
    g_auto(Manifest) loser = manifest_of(metadata);
    g_assert_cmpuint(loser.entries->len, ==, 3);

    manifest_write(world->cluster, &none, loser.rank);
    add(world->other, "web1", 10, 20);
    assert_weight(world, 21);
    age_to(world, 8000);
    assert_weight(world, 21);

    manifest_write(world->cluster, &loser, loser.rank * 100);
    assert_weight(world, 21);
    age_to(world, 9000);
    assert_weight(world, 21);
}

static void rows_go_in_turn_but_never_before_they_are_rolled_up(World *world, const void *data)
{
    static const int64_t days[TIER_COUNT] = {0, 3, 16, 32, 380};
    g_autoptr(GError) error = NULL;
    uint64_t weight = 1;

    add(world->store, "web1", 0, weight);
    for (Tier tier = 0; tier < TIER_COUNT; tier++) {
        g_assert_cmpint(count_rows(world, tier), >, 0);
        if (tier < TIER_YEAR) {
            add(world->other, "web2", 10 * (int64_t)tier, 10);
            weight += 10;
        }
        for (int64_t day = days[tier]; day <= days[tier] + 1; day++) { // late rows are shelved late
            add(world->store, "clock", MAX(day, 1) * DAY_SECONDS, 1);
            age_to(world, day * DAY_SECONDS + 7200);
        }
        g_assert_cmpint(count_rows(world, tier), ==, 0);
        if (tier < TIER_YEAR) {
            assert_weight(world, weight);
        }
    }
    g_assert_false(try_add(world->store, "web1", 0, 1, &error));
    fixture_assert_error(error, ERROR_INVALID, "the batch is of * too long ago*");
    g_assert_cmpint(
        clickhouse_number(world->store,
                          "SELECT count() FROM terms@ WHERE sort = 2 AND parts[1] = 'clock'"),
        >, 0);
    g_autoptr(StoreCatalog) catalog = store_catalog(world->store, NULL, NULL);
    g_assert_cmpuint(catalog->hosts->len, ==, 1);
}

static void a_clock_that_was_far_ahead_spares_later_data(World *world, const void *data)
{
    add(world->store, "web1", -DAY_SECONDS, 1);
    age_to(world, 5000 * DAY_SECONDS);
    add(world->other, "web1", 0, 5);
    age_to(world, 7200);
    g_assert_cmpint(count_rows(world, TIER_1H), ==, 1);
    assert_weight(world, 5);
}

static void a_batch_behind_the_last_cutoff_is_refused(World *world, const void *data)
{
    Retention retention = {{NS_PER_DAY, NS_PER_DAY, NS_PER_DAY, NS_PER_DAY, NS_PER_DAY}};
    g_autoptr(GError) error = NULL;

    add(world->store, "web1", -2 * DAY_SECONDS, 1);
    add(world->store, "web1", 0, 1);
    fixture_do_jobs(world->store, &retention, FIXTURE_NOON_NS, SIZE_MAX);
    g_assert_false(try_add(world->store, "web1", -3 * DAY_SECONDS, 1, &error));
    fixture_assert_error(error, ERROR_INVALID, "*too long ago to be kept*");
}

// One table is first put back as the first release made it.
static void a_commit_is_synced_to_disk(World *world, const void *data)
{
    static const char syncs[] = "SELECT sum(value) FROM system.events WHERE event = 'FileSync'";
    static const char unsynced[] =
        "SELECT count() FROM system.tables WHERE database = currentDatabase() "
        "AND engine LIKE '%MergeTree' AND engine_full NOT LIKE '%fsync_after_insert = 1%'";

    if (clickhouse_number(world->store, "SELECT count() FROM system.merge_tree_settings "
                                        "WHERE name = 'fsync_after_insert'") == 0) {
        g_test_skip("this server cannot sync; tests/clickhouse/chdb.sh runs one that can");
        return;
    }
    cluster_run(world->cluster, "ALTER TABLE samples RESET SETTING fsync_after_insert");
    g_assert_cmpint(clickhouse_number(world->store, unsynced), ==, 1);
    schema_prepare(world->cluster);
    g_assert_cmpint(clickhouse_number(world->store, unsynced), ==, 0);

    int64_t before = clickhouse_number(world->store, syncs);
    add(world->store, "web1", 0, 1);
    g_assert_cmpint(clickhouse_number(world->store, syncs) - before, >=, 5); // one for each table
    g_assert_cmpint(clickhouse_number(world->store, "SELECT sum(value) FROM system.events "
                                                    "WHERE event = 'AsyncInsertQuery'"),
                    ==, 0);
}

static void a_snapshot_ignores_what_comes_later(World *world, const void *data)
{
    SortKey key = {KEY_SYM, SCOPE_FUNCTION, "sym"};
    Grouping grouping = {&key, 1};
    SampleTotal total;

    add(world->store, "web1", 0, 5);
    g_autoptr(Snapshot) snapshot =
        snapshot_open(world->store, &(Filter){0, INT64_MAX}, &grouping, NULL);
    add(world->other, "web1", 10, 70);
    fixture_do_jobs(world->other, &RETENTION_DEFAULT, FIXTURE_NOON_NS + NS_PER_HOUR, SIZE_MAX);
    g_autoptr(GArray) rows = snapshot_rows(
        snapshot, &g_array_index(snapshot_coverage(snapshot)->events, EventCoverage, 0), &grouping,
        &total, NULL);
    g_assert_true(total.amount.weight == 5 && g_array_index(rows, SampleRow, 0).self.weight == 5);
}

static void add_many_stacks(World *world, const char *host)
{
    BatchBuilder *builder = fixture_batch(host, 0);
    uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);

    fixture_samples(builder, series, "main;hot;spot", 1, 50000);
    for (int i = 0; i < 9000; i++) {
        fixture_samples(builder, series,
                        short_printf("main;%s;f%d", i < 6000 ? "wide" : "broad", i).text, 1, 1);
    }
    fixture_store(world->store, builder);
}

static void what_the_shards_prune_stays_under_its_callers(World *world, const void *data)
{
    Pfleet__Query *query = fixture_query(world->arena, PFLEET__VIEW__STACKS, "");
    g_autoptr(GError) error = NULL;
    const char *found = "";

    add_many_stacks(world, "web1");
    add_many_stacks(world, "web2");
    add_many_stacks(world, "db1");
    query->max_stacks = 3;
    const Pfleet__Reply *reply =
        query_answer(world->store, query, &(QuerySetting){0}, world->arena, &error);
    g_assert_no_error(error);
    const Pfleet__Tree *tree = reply->profiles[0]->tree;
    for (uint32_t i = 0; i < tree->n_parent; i++) {
        g_autofree char *path = fixture_tree_path(tree, i + 1);
        found = arena_printf(world->arena, "%s %s=%" PRIu64 " ", found, path, tree->weight_low[i]);
    }
    g_assert_nonnull(strstr(found, " main;hot;spot=150000 "));
    g_assert_nonnull(strstr(found, " main;wide;[pruned]=18000 "));
    g_assert_nonnull(strstr(found, " main;broad;[pruned]=9000 "));
}

static void thousands_may_match_or_tie(World *world, const void *data)
{
    add_many_stacks(world, "web1");
    Pfleet__Profile *profile = fixture_reply(world->store, world->arena, PFLEET__VIEW__ROWS,
                                             "key=sym sym=f* focus=f*9 top=2")
                                   ->profiles[0];
    g_assert_cmpuint(profile->total->samples, ==, 900);
    profile =
        fixture_reply(world->store, world->arena, PFLEET__VIEW__ROWS, "key=sym top=3")->profiles[0];
    g_assert_cmpstr(profile->rows[1]->cells[0], ==, "f0");
    g_assert_cmpstr(profile->rows[2]->cells[0], ==, "f1");
}

static bool is_running(World *world)
{
    return clickhouse_number(
               world->other,
               "SELECT count() FROM system.processes WHERE query LIKE 'SELECT sum(number)%'") > 0;
}

static void a_query_past_its_deadline_ends_on_the_server(World *world, const void *data)
{
    g_autoptr(GError) error = NULL;
    Filter filter = {.deadline_ns = clock_monotonic_ns() + NS_PER_SECOND / 2};

    cluster_watch_filter(world->cluster, &filter);
    cluster_number(world->cluster, "SELECT sum(number) FROM system.numbers");
    cluster_watch_filter(world->cluster, NULL);
    g_assert_false(cluster_check(world->cluster, &error));
    fixture_assert_error(error, ERROR_FAILED, "the query ran out of time*");
    while (is_running(world)) {
        g_assert_cmpint(clock_monotonic_ns(), <, filter.deadline_ns + CLUSTER_TIMEOUT_NS / 2);
    }
    add(world->store, "web1", 0, 5);
    assert_weight(world, 5);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(World *world, const void *data);
    } tests[] = {
        {"/clickhouse/a-copy-without-a-receipt-counts-once", a_copy_without_a_receipt_counts_once},
        {"/clickhouse/orphans-do-not-count", samples_without_their_window_do_not_count},
        {"/clickhouse/every-manifest-is-right", every_manifest_is_right},
        {"/clickhouse/rows-go-in-turn", rows_go_in_turn_but_never_before_they_are_rolled_up},
        {"/clickhouse/a-wrong-clock-spares-later-data",
         a_clock_that_was_far_ahead_spares_later_data},
        {"/clickhouse/an-expired-batch-is-refused", a_batch_behind_the_last_cutoff_is_refused},
        {"/clickhouse/a-commit-is-synced", a_commit_is_synced_to_disk},
        {"/clickhouse/a-slice-is-a-snapshot", a_snapshot_ignores_what_comes_later},
        {"/clickhouse/pruning-keeps-callers", what_the_shards_prune_stays_under_its_callers},
        {"/clickhouse/thousands-may-match-or-tie", thousands_may_match_or_tie},
        {"/clickhouse/the-deadline-ends-a-statement", a_query_past_its_deadline_ends_on_the_server},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests) && any_store_is_clickhouse(); i++) {
        g_test_add(tests[i].name, World, NULL, set_up, tests[i].run, tear_down);
    }
    return g_test_run();
}
