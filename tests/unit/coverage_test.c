// What a snapshot says of its hosts, events, notices and counters, and what a store says of an
// import. Both engines must say the same, from batches and from roll-ups.
#include "model/batch_check.h"
#include "store/snapshot.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define AT(second) (FIXTURE_NOON_NS + (second)*NS_PER_SECOND)

typedef struct {
    Store *store;
    Snapshot *snapshot;
    int days; // by which the data is aged before a snapshot is opened
} World;

// Ten seconds of a host, with one sample. Times are in seconds after noon.
typedef struct {
    const char *host;
    int64_t second;
    uint64_t instance;
    const char *kernel;
    const char *notice;
    int64_t clock_offset_ns;
    uint64_t dropped_batches; // the running total of its spool
    uint64_t weight;
    uint64_t cycles; // 0 if they were not counted
} Sent;

static void set_up(World *world, const void *days)
{
    g_autofree char *path = fixture_path("fleet.db");

    *world = (World){any_store_open(path, STORE_FLEET), .days = GPOINTER_TO_INT(days)};
}

static void tear_down(World *world, const void *unused)
{
    g_clear_pointer(&world->snapshot, snapshot_close);
    store_close(world->store);
}

static void send_batch(World *world, Sent sent)
{
    HostMetadata host = {.name = sent.host, .kernel = sent.kernel};
    g_autoptr(BatchBuilder) builder = batch_builder_new(&host, AT(sent.second), 10 * NS_PER_SECOND);
    Pfleet__Counter *cycles = batch_add_counter(builder, "cycles", "");

    cycles->status = sent.cycles > 0 ? PFLEET__STATUS__COUNTED : PFLEET__STATUS__NOT_COUNTED;
    cycles->value = cycles->raw = sent.cycles;
    cycles->enabled_ns = 10;
    cycles->running_ns = sent.cycles > 0 ? 10 : 0;
    fixture_series(builder, "cpu-clock", "main", 1, sent.weight ?: 1);
    if (sent.notice != NULL) {
        batch_add_notice(builder, sent.notice);
    }

    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->interval_ns = batch->duration_ns;
    batch->instance = sent.instance;
    batch->clock_offset_ns = sent.clock_offset_ns;
    batch->spool_id = 1;
    batch->dropped_batches = sent.dropped_batches;
    g_assert_true(batch_check(batch, NULL));
    g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
}

static void age(World *world)
{
    if (world->days > 0) {
        fixture_do_jobs(world->store, &RETENTION_DEFAULT,
                        FIXTURE_NOON_NS + world->days * NS_PER_DAY, SIZE_MAX);
    }
}

static const Coverage *cover(World *world, int64_t since, int64_t until, const Grouping *grouping)
{
    g_autoptr(GError) error = NULL;
    Filter filter = {AT(since), AT(until)};

    g_clear_pointer(&world->snapshot, snapshot_close);
    age(world);
    world->snapshot = snapshot_open(world->store, &filter, grouping ?: &(Grouping){0}, &error);
    g_assert_no_error(error);
    return snapshot_coverage(world->snapshot);
}

static const HostCoverage *host_at(const Coverage *coverage, size_t index)
{
    g_assert_cmpuint(index, <, coverage->hosts->len);
    return &g_array_index(coverage->hosts, HostCoverage, index);
}

// The batch of no known instance is as an import leaves it, and ends after both agents' batches.
static void an_import_does_not_hide_a_shared_name(World *world, const void *unused)
{
    send_batch(world, (Sent){"shared", 0, .instance = 1});
    send_batch(world, (Sent){"shared", 1});
    send_batch(world, (Sent){"shared", 2, .instance = 2});
    send_batch(world, (Sent){"restarted", 0, .instance = 1});
    send_batch(world, (Sent){"restarted", 9, .instance = 2});

    const Coverage *coverage = cover(world, 0, 3600, NULL);
    g_assert_false(host_at(coverage, 0)->is_name_shared);
    g_assert_true(host_at(coverage, 1)->is_name_shared);
}

// The kernel changes and changes back, so the roll-ups of the two host infos are interleaved.
static void a_host_is_described_by_its_latest_batch(World *world, const void *unused)
{
    send_batch(world, (Sent){"web1", 0, .kernel = "6.1", .clock_offset_ns = 1});
    send_batch(world,
               (Sent){"web1", 10, .kernel = "6.2", .clock_offset_ns = 2, .dropped_batches = 3});
    send_batch(world,
               (Sent){"web1", 20, .kernel = "6.1", .clock_offset_ns = 3, .dropped_batches = 5});

    const Coverage *coverage = cover(world, 0, 3600, NULL);
    const HostCoverage *host = host_at(coverage, 0);
    g_assert_cmpuint(coverage->hosts->len, ==, 1);
    g_assert_cmpuint(coverage->host_infos->len, ==, 2);
    g_assert_cmpstr(host->host_info->kernel, ==, "6.1");
    g_assert_cmpint(host->last_end_ns, ==, AT(30));
    g_assert_cmpint(host->clock_offset_ns, ==, 3);
    g_assert_cmpuint(host->batches, ==, 3);
    g_assert_cmpuint(host->dropped_batches, ==, 5);
}

static void silent_hosts_are_listed_without_their_earlier_data(World *world, const void *unused)
{
    Pfleet__Retire retire = {.n_globs = 1, .globs = (char *[]){"gone"}};

    send_batch(world, (Sent){"back", -600, .kernel = "6.1", .notice = "before"});
    send_batch(world, (Sent){"back", 4000, .kernel = "6.2"});
    send_batch(world, (Sent){"gone", -9000});
    send_batch(world, (Sent){"later", 4000});
    send_batch(world, (Sent){"present", 0});
    g_strfreev(store_retire(world->store, &retire, NULL, NULL));
    g_assert_true(store_commit(world->store, NULL));

    const Coverage *coverage = cover(world, 0, 3600, NULL);
    g_assert_cmpuint(coverage->hosts->len, ==, 3);
    g_assert_cmpstr(host_at(coverage, 0)->host_info->kernel, ==, "6.1");
    g_assert_cmpint(host_at(coverage, 0)->last_end_ns, ==, AT(-590));
    g_assert_cmpuint(host_at(coverage, 0)->batches, ==, 0);
    g_assert_false(host_at(coverage, 0)->is_retired);
    g_assert_cmpint(host_at(coverage, 1)->last_start_ns, ==, AT(-9000));
    g_assert_true(host_at(coverage, 1)->is_retired);
    g_assert_cmpstr(host_at(coverage, 2)->host_info->host, ==, "present");
    g_assert_cmpuint(coverage->host_infos->len, ==, 1);
    g_assert_cmpuint(coverage->notices->len, ==, 0);
    g_assert_cmpuint(g_array_index(coverage->events, EventCoverage, 0).samples, ==, 1);
}

static void a_notice_names_each_of_its_hosts_once(World *world, const void *unused)
{
    send_batch(world, (Sent){"web2", 0, .notice = "old"});
    send_batch(world, (Sent){"web2", 10, .notice = "old"});
    send_batch(world, (Sent){"web1", 3600, .notice = "old"});
    send_batch(world, (Sent){"web3", 7200, .notice = "new"});

    const GArray *notices = cover(world, 0, 10800, NULL)->notices;
    g_assert_cmpuint(notices->len, ==, 2);
    const NoticeCoverage *first = &g_array_index(notices, NoticeCoverage, 0);
    g_assert_cmpstr(first->text, ==, "old");
    g_assert_cmpuint(first->hosts->len, ==, 2);
    g_assert_cmpstr(first->hosts->pdata[0], ==, "web1");
    g_assert_cmpstr(first->hosts->pdata[1], ==, "web2");
}

static int compare_buckets(const void *a, const void *b)
{
    return ((const CounterSum *)a)->bucket_ns < ((const CounterSum *)b)->bucket_ns ? -1 : 1;
}

static void counters_add_up_only_where_they_counted(World *world, const void *unused)
{
    SortKey time;
    Grouping grouping = {&time, 1, NS_PER_HOUR};

    g_assert_true(sort_key_parse("time", &time, NULL));
    send_batch(world, (Sent){"web1", 0, .cycles = UINT64_MAX});
    send_batch(world, (Sent){"web1", 10, .cycles = UINT64_MAX});
    send_batch(world, (Sent){"web2", 20});
    send_batch(world, (Sent){"web2", 3600});

    const EventCoverage *cycles =
        &g_array_index(cover(world, 0, 7200, &grouping)->events, EventCoverage, 1);
    g_autoptr(GArray) sums = snapshot_counters(world->snapshot, cycles, NULL, &grouping, NULL);
    g_assert_cmpuint(sums->len, ==, 2);
    g_array_sort(sums, compare_buckets);

    const CounterSum *sum = &g_array_index(sums, CounterSum, 0);
    g_assert_cmpint(sum->bucket_ns, ==, AT(0));
    g_assert_cmpstr(sum->cells[0], ==, "2026-12-25T12:00:00Z");
    g_assert_cmpint(sum->status, ==, PFLEET__STATUS__COUNTED);
    g_assert_true(sum->value == (Sum)UINT64_MAX * 2);
    g_assert_true(sum->enabled_ns == 30 && sum->running_ns == 20);
    g_assert_cmpfloat(sum->rate, ==, (double)sum->value / 20);
    g_assert_cmpint(sum[1].bucket_ns, ==, AT(3600));
    g_assert_cmpint(sum[1].status, ==, PFLEET__STATUS__NOT_COUNTED);
    g_assert_cmpfloat(sum[1].rate, ==, 0);
}

static void rows_have_their_time_and_the_total_has_its_periods(World *world, const void *unused)
{
    SortKey time;
    Grouping grouping = {&time, 1, NS_PER_HOUR};
    SampleTotal total;

    g_assert_true(sort_key_parse("time", &time, NULL));
    send_batch(world, (Sent){"web1", 3600, .kernel = "6.1", .weight = 10});
    send_batch(world, (Sent){"web1", 3610, .kernel = "6.2", .weight = 30});
    send_batch(world, (Sent){"web2", 3600, .weight = 25});

    const EventCoverage *clock =
        &g_array_index(cover(world, 0, 7200, &grouping)->events, EventCoverage, 0);
    g_autoptr(GArray) rows = snapshot_rows(world->snapshot, clock, &grouping, &total, NULL);
    g_assert_cmpuint(rows->len, ==, 1);
    g_assert_cmpint(g_array_index(rows, SampleRow, 0).bucket_ns, ==, AT(3600));
    g_assert_cmpstr(g_array_index(rows, SampleRow, 0).cells[0], ==, "2026-12-25T13:00:00Z");
    g_assert_cmpfloat(g_array_index(rows, SampleRow, 0).self.rate, ==, 65.0 / 20);
    g_assert_cmpfloat(total.least_period, ==, 20);
    g_assert_cmpfloat(total.most_period, ==, 25);
}

// The verdict on a batch of another database that starts at this second.
static Pfleet__Verdict judge(World *world, const char *host, int64_t second, uint64_t duration_ns)
{
    g_autoptr(Arena) arena = arena_new();
    uint8_t id[BATCH_ID_SIZE] = {1};
    Pfleet__BatchOutline *batch = MESSAGE_NEW(arena, batch_outline);
    Pfleet__ImportCheck check = {.n_batches = 1, .batches = &batch};

    batch->id = (ProtobufCBinaryData){sizeof id, id};
    batch->host = (char *)host;
    batch->start_ns = AT(second);
    batch->duration_ns = batch->interval_ns = duration_ns;
    batch->is_rolled_up = true;
    MESSAGE_APPEND(arena, batch, reported_ns, 0);
    MESSAGE_APPEND(arena, batch, reported_ns, MAX(duration_ns, 1));
    return store_check_import(world->store, &check, NULL, arena, NULL)->verdicts[0];
}

static void an_import_overlaps_only_times_that_are_stored(World *world, const void *unused)
{
    BatchBuilder *untimed = batch_builder_new(&(HostMetadata){.name = "profile"}, AT(0), 0);

    fixture_series(untimed, "cpu-clock", "main", 1, 1);
    fixture_store(world->store, untimed);
    send_batch(world, (Sent){"web1", 0});
    send_batch(world, (Sent){"web1", 20});
    age(world);

    g_assert_cmpint(judge(world, "web1", 20, 10 * NS_PER_SECOND), ==, PFLEET__VERDICT__OVERLAPS);
    g_assert_cmpint(judge(world, "web1", 10, 10 * NS_PER_SECOND), ==, PFLEET__VERDICT__NEW);
    g_assert_cmpint(judge(world, "web2", 20, 10 * NS_PER_SECOND), ==, PFLEET__VERDICT__NEW);
    g_assert_cmpint(judge(world, "profile", 0, 0), ==, PFLEET__VERDICT__OVERLAPS);
    g_assert_cmpint(judge(world, "profile", 10, 0), ==, PFLEET__VERDICT__NEW);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(World *world, const void *data);
    } tests[] = {
        {"shared-name", an_import_does_not_hide_a_shared_name},
        {"latest-batch", a_host_is_described_by_its_latest_batch},
        {"silent-hosts", silent_hosts_are_listed_without_their_earlier_data},
        {"notices", a_notice_names_each_of_its_hosts_once},
        {"counters", counters_add_up_only_where_they_counted},
        {"rows", rows_have_their_time_and_the_total_has_its_periods},
        {"import", an_import_overlaps_only_times_that_are_stored},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_autofree char *fresh = g_strdup_printf("/coverage/batches/%s", tests[i].name);
        g_autofree char *aged = g_strdup_printf("/coverage/hours/%s", tests[i].name);
        g_test_add(fresh, World, GINT_TO_POINTER(0), set_up, tests[i].run, tear_down);
        g_test_add(aged, World, GINT_TO_POINTER(4), set_up, tests[i].run, tear_down);
    }
    return g_test_run();
}
