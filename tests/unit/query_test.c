#include "base/error.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define ROWS PFLEET__VIEW__ROWS
#define STACKS PFLEET__VIEW__STACKS
#define COUNTERS PFLEET__VIEW__COUNTERS
#define HOSTS PFLEET__VIEW__HOSTS

// In place of a counter's value.
#define UNSUPPORTED UINT64_MAX
#define NOT_COUNTED (UINT64_MAX - 1)

typedef struct {
    Store *store;
    Arena *arena;
} World;

static void world_set_up(World *world, const void *unused)
{
    g_autofree char *path = fixture_path("query.db");

    *world = (World){any_store_open(path, STORE_RECORDING), arena_new()};
}

static void world_tear_down(World *world, const void *unused)
{
    arena_free(world->arena);
    store_close(world->store);
}

static Pfleet__Reply *ask(World *world, Pfleet__View view, const char *words)
{
    return fixture_reply(world->store, world->arena, view, words);
}

static void add_work(World *world, const char *host, int64_t second, const char *event,
                     uint64_t count, uint64_t weight)
{
    BatchBuilder *builder = fixture_batch(host, second);

    fixture_series(builder, event, "main;work", count, weight);
    fixture_store(world->store, builder);
}

static void count(BatchBuilder *builder, const char *event, uint64_t value)
{
    Pfleet__Counter *counter = batch_add_counter(builder, event, "count");

    counter->status = value == UNSUPPORTED   ? PFLEET__STATUS__NOT_SUPPORTED
                      : value == NOT_COUNTED ? PFLEET__STATUS__NOT_COUNTED
                                             : PFLEET__STATUS__COUNTED;
    counter->enabled_ns = value == UNSUPPORTED ? 0 : 100;
    if (counter->status == PFLEET__STATUS__COUNTED) {
        counter->value = value;
        counter->raw = value / 2;
        counter->running_ns = 50;
    }
}

static void add_counts(World *world, const char *host, int64_t second, uint64_t instructions,
                       uint64_t cycles)
{
    BatchBuilder *builder = fixture_batch(host, second);

    count(builder, "instructions", instructions);
    count(builder, "cycles", cycles);
    count(builder, "cache-misses", UNSUPPORTED);
    fixture_store(world->store, builder);
}

// "cell=value cell=value", with a ratio in place of the value, or else a status.
static const char *counter_rows(World *world, const Pfleet__CounterTable *table)
{
    const char *text = "";

    for (size_t i = 0; i < table->n_rows; i++) {
        const Pfleet__CounterRow *row = table->rows[i];
        ShortText value =
            short_printf("%g", table->is_ratio ? row->ratio : (double)wide_value(row->value));
        const char *shown[] = {value.text, "uncounted", "unsupported"};
        text = arena_printf(world->arena, "%s%s%s=%s", text, i > 0 ? " " : "", row->cells[0],
                            shown[row->status]);
    }
    return text;
}

static void totals_pass_64_bits(World *world, const void *unused)
{
    for (int64_t second = 0; second < 30; second += 10) {
        add_work(world, "web1", second, "cpu-clock", 1, UINT64_MAX);
        add_counts(world, "web1", second, UINT64_MAX - 2, 1);
    }
    const Pfleet__Profile *profile = ask(world, ROWS, "key=sym")->profiles[0];
    const Pfleet__Tree *tree = ask(world, STACKS, "")->profiles[0]->tree;
    const Pfleet__CounterTable *table = ask(world, COUNTERS, "event=instructions")->counters[0];

    g_assert_true(wide_value(profile->total->weight) == (Sum)UINT64_MAX * 3);
    g_assert_true(wide_value(profile->rows[0]->self->weight) == (Sum)UINT64_MAX * 3);
    g_assert_true(tree->weight_high[1] == 2 && tree->weight_low[1] == UINT64_MAX - 2);
    g_assert_true(wide_value(table->total->value) == (Sum)(UINT64_MAX - 2) * 3);
}

static void rates_allow_for_time_present(World *world, const void *unused)
{
    add_work(world, "web1", 0, "cpu-clock", 10, 100);
    add_work(world, "web1", 60, "cpu-clock", 30, 300);
    add_work(world, "web2", 60, "cpu-clock", 1, 50);
    const Pfleet__Profile *profile = ask(world, ROWS, "key=time bucket=60")->profiles[0];

    g_assert_cmpfloat_with_epsilon(profile->total->rate, 450.0 / 20, 1e-9);
    g_assert_cmpstr(profile->rows[0]->cells[0], ==, "2026-12-25T12:01:00Z");
    g_assert_cmpfloat_with_epsilon(profile->rows[0]->self->rate, 35, 1e-9);
    g_assert_cmpfloat_with_epsilon(profile->rows[1]->self->rate, 10, 1e-9);
    g_assert_true(profile->mixed_rates);
    g_assert_false(ask(world, ROWS, "host=web1")->profiles[0]->mixed_rates);
}

static void ties_go_by_key_and_top_keeps_the_total(World *world, const void *unused)
{
    add_work(world, "c", 0, "cpu-clock", 1, 5);
    add_work(world, "b\xff", 0, "cpu-clock", 1, 5);
    add_work(world, "z", 0, "cpu-clock", 1, 6);
    const Pfleet__Reply *reply = ask(world, ROWS, "key=pid top=2");

    g_assert_cmpstr(reply->keys[0], ==, "host");
    g_assert_cmpuint(reply->profiles[0]->n_rows, ==, 2);
    g_assert_cmpstr(reply->profiles[0]->rows[1]->cells[0], ==, "b\\xff");
    g_assert_cmpuint(reply->profiles[0]->total->samples, ==, 3);
}

static void events_select_their_variants(World *world, const void *unused)
{
    add_work(world, "a", 0, "cpu-clock", 1, 1);
    add_work(world, "b", 0, "cpu-clock:u", 2, 1);
    add_work(world, "c", 0, "msr/tsc/u", 3, 1);
    const Pfleet__Reply *reply = ask(world, ROWS, "event=cpu-clock");

    g_assert_cmpuint(reply->n_profiles, ==, 2);
    g_assert_cmpstr(reply->profiles[0]->event, ==, "cpu-clock:u");
    g_assert_cmpuint(ask(world, ROWS, "event=cpu-clock:u")->n_profiles, ==, 1);
    g_assert_cmpuint(ask(world, ROWS, "event=msr/tsc/ event=*:u")->n_profiles, ==, 2);

    reply = ask(world, STACKS, "event=*");
    g_assert_cmpuint(reply->n_profiles, ==, 1);
    g_assert_cmpstr(reply->profiles[0]->event, ==, "msr/tsc/u");
    g_assert_nonnull(strstr(reply->notices[0], "cpu-clock:u, cpu-clock"));
}

static void views_of_one_event_prefer_cpu_time(World *world, const void *unused)
{
    add_work(world, "a", 0, "cpu-clock:u", 2, 1);
    add_work(world, "a", 0, "page-faults", 9, 1);
    add_work(world, "b", 0, "page-faults", 9, 1);

    g_assert_cmpstr(ask(world, STACKS, "")->profiles[0]->event, ==, "cpu-clock:u");
    g_assert_cmpstr(ask(world, STACKS, "host=b")->profiles[0]->event, ==, "page-faults");
    g_assert_cmpstr(ask(world, PFLEET__VIEW__CALLERS, "function=work")->profiles[0]->event, ==,
                    "cpu-clock:u");
    g_assert_cmpstr(ask(world, ROWS, "")->profiles[0]->event, ==, "page-faults");
}

static void counters_rank_and_never_invent_zeros(World *world, const void *unused)
{
    add_counts(world, "busy", 0, 600, 200);
    add_counts(world, "busy", 10, 400, NOT_COUNTED);
    add_counts(world, "calm", 0, 40, 10);
    add_counts(world, "idle", 0, 0, 0);
    add_counts(world, "full", 0, NOT_COUNTED, NOT_COUNTED);
    add_counts(world, "a-vm", 0, UNSUPPORTED, UNSUPPORTED);
    Pfleet__CounterTable **tables =
        ask(world, COUNTERS, "key=host event=cycles event=ipc event=cache-misses")->counters;

    g_assert_cmpstr(counter_rows(world, tables[0]), ==,
                    "busy=200 calm=10 idle=0 full=uncounted a-vm=unsupported");
    g_assert_cmpfloat_with_epsilon(tables[0]->total->rate, 21, 1e-9);
    g_assert_true(wide_value(tables[0]->rows[0]->raw) == 100);
    g_assert_true(wide_value(tables[0]->rows[0]->enabled_ns) == 200);
    g_assert_true(wide_value(tables[0]->rows[0]->running_ns) == 50);
    g_assert_cmpuint(tables[0]->n_unsupported_hosts, ==, 1);
    g_assert_cmpstr(counter_rows(world, tables[1]), ==,
                    "calm=4 busy=3 full=uncounted idle=uncounted a-vm=unsupported");
    g_assert_cmpfloat_with_epsilon(tables[1]->total->ratio, 640.0 / 210, 1e-9);
    g_assert_cmpint(tables[2]->total->status, ==, PFLEET__STATUS__NOT_SUPPORTED);
    g_assert_cmpuint(tables[2]->n_unsupported_hosts, ==, 5);
    g_assert_cmpint(ask(world, COUNTERS, "key=sym event=cache-misses")->counters[0]->total->status,
                    ==, PFLEET__STATUS__NOT_SUPPORTED);
}

static void fine_keys_are_estimated_from_samples(World *world, const void *unused)
{
    BatchBuilder *builder = fixture_batch("web1", 0);
    uint32_t series = batch_add_series(builder, "cache-misses:u", "count", 2);

    fixture_samples(builder, series, "main;walk", 3, 900);
    fixture_samples(builder, series, "main", 1, 300);
    count(builder, "cache-misses:u", 1234);
    count(builder, "instructions:u", 617000);
    fixture_store(world->store, builder);
    const Pfleet__CounterTable *fine = ask(world, COUNTERS, "key=sym")->counters[0];
    const Pfleet__CounterTable *mpki =
        ask(world, COUNTERS, "key=host event=cache-mpki")->counters[0];

    g_assert_true(fine->estimated);
    g_assert_cmpstr(counter_rows(world, fine), ==, "walk=900 main=300");
    g_assert_false(ask(world, COUNTERS, "key=host")->counters[0]->estimated);
    g_assert_cmpstr(mpki->event, ==, "cache-mpki:u");
    g_assert_cmpstr(counter_rows(world, mpki), ==, "web1=2");
    g_assert_cmpuint(ask(world, ROWS, "")->profiles[0]->lost, ==, 2);
}

static Pfleet__Reply *ask_last_hour(World *world, Pfleet__View view, int64_t second)
{
    QuerySetting setting = {NS_PER_HOUR, FIXTURE_NOON_NS + second * NS_PER_SECOND};

    return query_answer(world->store, fixture_query(world->arena, view, ""), &setting, world->arena,
                        NULL);
}

static void silent_hosts_are_missing(World *world, const void *unused)
{
    g_autoptr(BatchBuilder) recording = fixture_batch("laptop", -600); // expects nothing more

    g_assert_true(store_add(world->store, batch_builder_finish(recording), NULL) &&
                  store_commit(world->store, NULL));
    add_work(world, "ancient", -9000, "cpu-clock", 1, 1);
    add_work(world, "earlier", -5000, "cpu-clock", 1, 1);
    add_work(world, "stopped", -60, "cpu-clock", 1, 1);
    add_work(world, "healthy", -30, "cpu-clock", 1, 1);
    add_work(world, "ahead", 2, "cpu-clock", 1, 1);
    const Pfleet__Reply *reply = ask_last_hour(world, ROWS, 0);

    g_assert_cmpuint(reply->n_hosts, ==, 4);
    g_assert_cmpuint(reply->n_missing_hosts, ==, 2);
    g_assert_cmpstr(reply->missing_hosts[0]->name, ==, "earlier");
    g_assert_cmpstr(reply->missing_hosts[1]->name, ==, "stopped");
    g_assert_cmpint(reply->missing_hosts[1]->last_seen_ns, ==,
                    FIXTURE_NOON_NS - 50 * NS_PER_SECOND);
    g_assert_cmpuint(ask(world, ROWS, "host=stopped since=-100 until=-21")->n_missing_hosts, ==, 0);
    g_assert_cmpuint(ask(world, ROWS, "host=stopped since=-100 until=-20")->n_missing_hosts, ==, 1);

    reply = ask_last_hour(world, HOSTS, 0);
    g_assert_cmpuint(reply->n_statuses, ==, 6);
    g_assert_true(g_str_equal(reply->statuses[1]->name, "ancient") && reply->statuses[1]->missing);
}

static void notices_come_once_with_their_hosts(World *world, const void *unused)
{
    for (int i = 0; i < 4; i++) {
        g_autoptr(BatchBuilder) builder = fixture_batch(i % 2 == 0 ? "web1" : "web2", i * 10);
        batch_add_notice(builder, "user space only");
        batch_add_notice(builder, i % 2 == 0 ? "user space only" : "no kernel names");
        Pfleet__Batch *batch = batch_builder_finish(builder);
        batch->dropped_batches = i == 2 ? 7 : 0;
        g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
    }
    const Pfleet__Reply *reply = ask(world, HOSTS, "");

    g_assert_cmpuint(reply->n_notices, ==, 3);
    g_assert_nonnull(strstr(reply->notices[0], "7 batches were dropped (on web1)"));
    g_assert_cmpstr(reply->notices[1], ==, "user space only");
    g_assert_cmpstr(reply->notices[2], ==, "no kernel names (on web2)");
}

static const struct {
    Pfleet__View view;
    ErrorCode code;
    const char *words;
    const char *message;
} mistakes[] = {
    {ROWS, ERROR_NO_DATA, "host=wbe1", "no host matches 'wbe1' *db1, web1\nhint: try 'web1'*"},
    {HOSTS, ERROR_NO_DATA, "host=x*", "no host matches 'x*' *db1, web1\nhint: *"},
    {ROWS, ERROR_NO_DATA, "sym=nap comm=app", "no sym matches 'nap' *there is work\nhint: *"},
    {ROWS, ERROR_NO_DATA, "unit=a", "no unit matches 'a' *unknown in all*\nhint: *"},
    {ROWS, ERROR_NO_DATA, "focus=nap", "no function matches 'nap' *work\nhint: *"},
    {PFLEET__VIEW__CALLERS, ERROR_NO_DATA, "function=nap", "no function matches 'nap' *"},
    {ROWS, ERROR_NO_DATA, "since=500", "no data since *there is data from *db1, web1\nhint: *"},
    {ROWS, ERROR_NO_DATA, "until=-5", "no data before *there is data from *\nhint: *"},
    {ROWS, ERROR_NO_DATA, "host=db1 since=5", "no data *from db1, ends at *\nhint: *"},
    {ROWS, ERROR_NO_DATA, "host=db1 event=cpu-clock", "no data of *they have cache-misses, *"},
    {ROWS, ERROR_NO_DATA, "host=db1", "cycles, instructions were only counted*\nhint: *-e cycles"},
    {ROWS, ERROR_NO_DATA, "event=cache-misses", "*not supported on any*\nhint: *"},
    {COUNTERS, ERROR_NO_DATA, "event=cycles key=sym", "cycles was only counted*\nhint: *"},
    {COUNTERS, ERROR_NO_DATA, "host=web1", "*samples here, but no counters\nhint: *"},
    {COUNTERS, ERROR_NO_DATA, "event=branch-miss-rate", "*needs counts of both*\nhint: *"},
    {COUNTERS, ERROR_USAGE, "event=ipc key=sym", "'ipc' is a ratio*\nhint: *"},
    {ROWS, ERROR_USAGE, "event=cylces", "unknown event 'cylces'; did you mean 'cycles'?\nhint: *"},
    {ROWS, ERROR_USAGE, "key=smy", "unknown key 'smy'; did you mean 'sym'?*"},
    {ROWS, ERROR_USAGE, "time=1", "time cannot select*"},
    {ROWS, ERROR_USAGE, "host=", "*has no value"},
    {ROWS, ERROR_USAGE, "host=\xff", "*not UTF-8*"},
    {ROWS, ERROR_USAGE, "since=5 until=5", "the range is empty*"},
    {ROWS, ERROR_USAGE, "bucket=-1", "a bucket must be*"},
    {PFLEET__VIEW__CALLEES, ERROR_USAGE, "", "*need a function*"},
    {(Pfleet__View)99, ERROR_USAGE, "", "view 99 is unknown*"},
};

static void mistakes_are_explained(World *world, const void *unused)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(fixture_ask(world->store, world->arena, ROWS, "", &error));
    fixture_assert_error(error, ERROR_NO_DATA, "there is no data yet\nhint: *");
    add_work(world, "web1", 0, "cpu-clock", 1, 1);
    add_counts(world, "db1", 0, 1, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_clear_error(&error);
        fixture_ask(world->store, world->arena, mistakes[i].view, mistakes[i].words, &error);
        fixture_assert_error(error, mistakes[i].code, mistakes[i].message);
    }
}

static void the_deadline_holds(World *world, const void *unused)
{
    const Pfleet__Query *query = fixture_query(world->arena, ROWS, "");
    g_autoptr(GError) error = NULL;

    add_work(world, "web1", 0, "cpu-clock", 1, 1);
    query_answer(world->store, query, &(QuerySetting){.deadline_ns = 1}, world->arena, &error);
    fixture_assert_error(error, ERROR_FAILED, "*ran out of time\nhint: *");
    ask(world, ROWS, "");
}

static void the_size_limit_holds(World *world, const void *unused)
{
    const Pfleet__Query *query = fixture_query(world->arena, ROWS, "");
    g_autoptr(GError) error = NULL;

    add_work(world, "web1", 0, "cpu-clock", 1, 1);
    query_answer(world->store, query, &(QuerySetting){.reply_size_max = 20}, world->arena, &error);
    fixture_assert_error(error, ERROR_FAILED, "*past the limit of 20 bytes\nhint: *--top*");
}

static void a_spools_total_of_drops_counts_once(World *world, const void *unused)
{
    static const struct {
        const char *host;
        uint64_t spool_id;
        uint64_t total;
    } reports[] = {
        {"web1", 1, 3}, {"web1", 1, 3}, {"web1", 1, 7}, {"web1", 1, 5}, // the last one is late
        {"web1", 2, 1},                                                 // wiped
        {"web2", 1, 7}, {"web2", 1, 9}, {"web1", 1, 8},                 // cloned
    };

    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        g_autoptr(BatchBuilder) builder = fixture_batch(reports[i].host, (int64_t)i * 10);
        Pfleet__Batch *batch = batch_builder_finish(builder);
        batch->spool_id = reports[i].spool_id;
        batch->dropped_batches = reports[i].total;
        g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
    }
    const Pfleet__Reply *reply = ask(world, HOSTS, "");
    g_assert_cmpuint(reply->statuses[0]->dropped_batches, ==, 8 + 1);
    g_assert_cmpuint(reply->statuses[1]->dropped_batches, ==, 2);
}

static void a_batch_counts_once_however_it_is_corrected(World *world, const void *unused)
{
    static const int64_t offsets[][3] = {{0, 60, -60}, {60, 0, 61}, {-60, -60, 0}};

    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        g_autoptr(BatchBuilder) builder = fixture_batch("web1", 0);
        fixture_series(builder, "cpu-clock", "work", 1, 1);
        Pfleet__Batch *batch = batch_builder_finish(builder);
        for (size_t j = 0; j < G_N_ELEMENTS(offsets[i]); j++) {
            batch->clock_offset_ns = offsets[i][j] * NS_PER_SECOND;
            batch->start_ns = FIXTURE_NOON_NS - batch->clock_offset_ns;
            g_assert_true(store_add(world->store, batch, NULL) && store_commit(world->store, NULL));
        }
        g_assert_cmpuint(ask(world, ROWS, "")->profiles[0]->total->samples, ==, i + 1);
    }
}

static void add(const char *name, void (*test)(World *world, const void *unused))
{
    g_test_add(short_printf("/query/%s", name).text, World, NULL, world_set_up, test,
               world_tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("totals-pass-64-bits", totals_pass_64_bits);
    add("rates-allow-for-time-present", rates_allow_for_time_present);
    add("ties-go-by-key-and-top-keeps-the-total", ties_go_by_key_and_top_keeps_the_total);
    add("events-select-their-variants", events_select_their_variants);
    add("views-of-one-event-prefer-cpu-time", views_of_one_event_prefer_cpu_time);
    add("counters-rank-and-never-invent-zeros", counters_rank_and_never_invent_zeros);
    add("fine-keys-are-estimated-from-samples", fine_keys_are_estimated_from_samples);
    add("silent-hosts-are-missing", silent_hosts_are_missing);
    add("notices-come-once-with-their-hosts", notices_come_once_with_their_hosts);
    add("mistakes-are-explained", mistakes_are_explained);
    add("the-deadline-holds", the_deadline_holds);
    add("the-size-limit-holds", the_size_limit_holds);
    add("a-spools-total-of-drops-counts-once", a_spools_total_of_drops_counts_once);
    add("a-batch-counts-once-however-it-is-corrected", a_batch_counts_once_however_it_is_corrected);
    return g_test_run();
}
