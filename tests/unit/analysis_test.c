#include <math.h>
#include <string.h>

#include "base/error.h"
#include "query/compare/build_uptime.h"
#include "query/compare/diff.h"
#include "query/compare/outliers.h"
#include "query/compare/sampling_noise.h"
#include "query/reply/reply_check.h"
#include "store/replay.h"
#include "tests/support/store_fixture.h"
#include "tests/support/synthetic_fleet.h"

static const Growth no_growth = {0, 1};

static void chances_agree_with_the_tables(void)
{
    // Student's t at two-sided chances of 1% and 0.1%.
    static const double table[][3] = {{5, 4.032, 0.01}, {10, 4.587, 0.001}, {60, 3.460, 0.001}};

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        Spread spread = {pow(log(2) / table[i][1], 2), table[i][0]};
        Evidence evidence = evidence_of_change((Sampled){2, 1e-12}, (Sampled){1, 1e-12}, spread);
        g_assert_cmpfloat_with_epsilon(evidence.score, -table[i][1], 1e-3);
        g_assert_cmpfloat_with_epsilon(evidence.chance / table[i][2], 1, 0.15);
    }
    Evidence counts = evidence_of_change((Sampled){9900, 1}, (Sampled){10100, 1}, (Spread){0});
    g_assert_cmpfloat_with_epsilon(counts.score, 200 / sqrt(20000), 1e-3);
}

static void the_gate_tells_growth_from_spread(const void *regime)
{
    g_autofree char *path = fixture_path("trial.db");
    Outcome grown = synthetic_diff_trials(path, regime, (Growth){2, 1.5}, 100);

    g_assert_cmpint(synthetic_diff_trials(path, regime, no_growth, 100).alarms, <=, 2);
    g_assert_cmpint(grown.alarms, >=, 95);
    g_assert_cmpint(grown.hits, >=, 95);
    g_assert_cmpint(grown.strays, <=, 5);
}

// With a true rate of 2%, more than 5 of 50 come once in 2,000 seeds; with 21%, 5 or fewer once
// in 30.
static void a_host_s_drift_is_not_a_change(const void *regime)
{
    g_autofree char *path = fixture_path("trial.db");
    Outcome unchanged = synthetic_diff_trials(path, regime, no_growth, 50);

    g_assert_cmpint(unchanged.alarms, <=, 5);
    g_assert_cmpint(unchanged.strays, <=, 5);
    g_assert_cmpint(synthetic_diff_trials(path, regime, (Growth){2, 2}, 20).alarms, >=, 18);
}

static void heavy_tails_are_not_outliers(void)
{
    g_autofree char *path = fixture_path("trial.db");
    Regime regime = {{20}, false, 60000, 0.1, 0.05, .heavy_tails = true};

    g_assert_cmpint(synthetic_outlier_trials(path, &regime, no_growth, 40).alarms, <=, 6);
    g_assert_cmpint(synthetic_outlier_trials(path, &regime, (Growth){2, 4}, 20).hits, >=, 17);
}

static void one_host_of_twenty_stands_out(void)
{
    g_autofree char *path = fixture_path("trial.db");
    Regime regime = {{20}, false, 60000, 0.1, 0.01};

    // 15% more of a function, and 15% more of the host in a function.
    static const Growth growths[] = {{0, 1.15}, {2, 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(growths); i++) {
        Outcome outcome = synthetic_outlier_trials(path, &regime, growths[i], 20);
        g_assert_cmpint(outcome.hits, ==, 20);
        g_assert_cmpint(outcome.strays, <=, 1);
    }
    g_assert_cmpint(synthetic_outlier_trials(path, &regime, no_growth, 20).alarms, ==, 0);
}

typedef struct {
    Arena *arena;
    Store *store;
    Sides sides;
} Scene;

static void scene_open(Scene *scene, const void *unused)
{
    g_autofree char *path = fixture_path("scene.db");

    *scene = (Scene){arena_new(), store_open(path, STORE_RECORDING, NULL)};
}

static void scene_close(Scene *scene, const void *unused)
{
    store_close(scene->store);
    arena_free(scene->arena);
}

// `counts` is like "f=100 g=20", in samples of a millisecond.
static void store_counts(Scene *scene, BatchBuilder *batch, const char *counts)
{
    g_auto(GStrv) words = g_strsplit_set(counts, " =", -1);
    uint32_t series = batch_add_series(batch, "cpu-clock", "ns", 0);

    for (char **word = words; *word != NULL; word += 2) {
        uint64_t count = g_ascii_strtoull(word[1], NULL, 10);
        fixture_samples(batch, series, word[0], count, count * NS_PER_MS);
    }
    fixture_store(scene->store, batch);
}

// Of the hosts web`first` to web`last`.
static void store_hosts(Scene *scene, int first, int last, int64_t second, const char *counts)
{
    for (int i = first; i <= last; i++) {
        store_counts(scene, fixture_batch(short_printf("web%d", i).text, second), counts);
    }
}

static Pfleet__Reply *ask(Scene *scene, const char *words, uint32_t by_host)
{
    Pfleet__Query *query = fixture_query(scene->arena, PFLEET__VIEW__ROWS, words);

    query->by_host = by_host;
    Pfleet__Reply *reply =
        query_answer(scene->store, query, &(QuerySetting){0}, scene->arena, NULL);
    g_assert_true(reply != NULL && reply_check(reply, scene->arena, NULL));
    return reply;
}

// "+f -g": the rows that changed significantly at the tenth second.
static void assert_changes(Scene *scene, uint32_t by_host, const char *expected)
{
    scene->sides = (Sides){{{"", ask(scene, "key=sym until=10", by_host)},
                            {"", ask(scene, "key=sym since=10", by_host)}}};
    g_autoptr(Diff) diff = diff_new(&scene->sides, (DiffOptions){.gate_percent = NAN});
    const GArray *rows = g_array_index(diff->events, EventDiff, 0).rows;
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < rows->len; i++) {
        const Change *row = &g_array_index(rows, Change, i);
        if (row->is_significant) {
            g_string_append_printf(text, "%c%s ", change_ratio(row) > 1 ? '+' : '-', row->cells[0]);
        }
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void rows_appear_vanish_and_keep_their_names(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 3, 0, "same=1000 old=200 rare=1 clone.isra.0=500");
    store_hosts(scene, 1, 3, 10, "same=1000 fresh=300 seldom=1 clone.constprop.2=500");
    assert_changes(scene, DIFF_ROWS_JUDGED, "+fresh -old");
}

static void a_row_can_rise_from_past_the_limit(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 5, 0, "a=1000 b=900 c=50 riser=20");
    store_hosts(scene, 1, 5, 10, "a=1000 b=900 c=500 riser=2000");
    assert_changes(scene, 2, "+riser");
}

static void one_host_s_job_is_not_the_fleet_s(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 20, 0, "serve=1000");
    store_hosts(scene, 1, 19, 10, "serve=1000");
    store_hosts(scene, 20, 20, 10, "serve=1000 backup=9000");
    assert_changes(scene, DIFF_ROWS_JUDGED, "");
}

static void a_row_that_goes_does_not_raise_the_others(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 8, 0, "big=9000 a=900 b=800 c=700 d=600 e=500");
    store_hosts(scene, 9, 16, 10, "a=927 b=824 c=721 d=618 e=515");
    assert_changes(scene, DIFF_ROWS_JUDGED, "-big");
}

static void more_hosts_and_time_are_not_growth(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 2, 0, "f=5000");
    store_hosts(scene, 1, 6, 10, "f=5000");
    store_hosts(scene, 1, 6, 20, "f=5000");
    assert_changes(scene, DIFF_ROWS_JUDGED, "");

    Pair pair;
    g_assert_true(
        sides_pair(&scene->sides, scene->sides.answers[SIDE_NEW].reply->profiles[0], &pair));
    g_assert_cmpfloat_with_epsilon(pair_scale(&pair, SIDE_BASE), 1.0 / (2 * 10), 1e-12);
    g_assert_cmpfloat_with_epsilon(pair_scale(&pair, SIDE_NEW), 1.0 / (6 * 20), 1e-12);
}

static void data_without_a_duration_is_compared_by_totals(Scene *scene, const void *unused)
{
    store_counts(scene, batch_builder_new(&(HostMetadata){"a"}, FIXTURE_NOON_NS, 0), "f=500 g=500");
    store_hosts(scene, 1, 1, 10, "f=500 g=1000");
    assert_changes(scene, DIFF_ROWS_JUDGED, "+g");
    g_assert_cmpint(sides_basis(&scene->sides), ==, BASIS_TOTAL);
}

static bool assert_of_command(void *count, Pfleet__Batch *batch, GError **error)
{
    g_assert_true(batch->host->of_command);
    ++*(int *)count;
    return true;
}

static void a_recording_of_a_command_is_known_as_one(Scene *scene, const void *unused)
{
    HostMetadata host = {"a", .of_command = true};
    int64_t since_ns = 0;
    int count = 0;

    store_counts(scene, batch_builder_new(&host, FIXTURE_NOON_NS, NS_PER_SECOND), "f=1");
    g_assert_true(ask(scene, "key=sym", 0)->of_command);
    g_assert_false(ask(scene, "key=sym until=10", 0)->of_command); // a part has no true total
    g_assert_true(store_replay(scene->store,
                               &(ReplayOptions){.sink = assert_of_command, .context = &count},
                               &since_ns, NULL));
    g_assert_cmpint(count, ==, 1);
    store_hosts(scene, 1, 1, 0, "f=1");
    g_assert_false(ask(scene, "key=sym", 0)->of_command);
}

static void a_rate_is_of_the_time_that_a_build_ran(Scene *scene, const void *unused)
{
    static const char *const windows[] = {"old=5000",  "old=5000",  "old=4000 next=1000",
                                          "next=5000", "next=5000", "next=5000"};

    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        store_hosts(scene, 1, 1, 10 * (int64_t)i, windows[i]);
    }
    Pfleet__Reply *reply = ask(scene, "key=sym sym=next", 1);
    tenure_correct_rates(reply, ask(scene, "key=host key=time bucket=10 sym=next", 0)->profiles[0]);
    const Pfleet__Profile *profile = reply->profiles[0];
    g_assert_cmpfloat_with_epsilon(cores_of("ns", profile->shares->rate[0]), 0.5, 1e-9);
    g_assert_cmpfloat_with_epsilon(cores_of("ns", profile->rows[0]->shares->rate[0]), 0.5, 1e-9);
}

// "web1:f,g web2:f"
static void assert_outliers(Scene *scene, const char *expected)
{
    const Pfleet__Reply *reply = ask(scene, "key=sym", OUTLIER_ROWS);
    g_autoptr(Peers) peers = synthetic_ask_peers(scene->store, scene->arena, reply);
    g_autoptr(GArray) outliers = outliers_find(reply->profiles[0], reply->n_hosts, peers, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < outliers->len; i++) {
        const Outlier *outlier = &g_array_index(outliers, Outlier, i);
        g_string_append_printf(text, " %s", reply->hosts[outlier->host]);
        for (size_t j = 0; j < outlier->causes->len; j++) {
            g_string_append_printf(text, "%c%s", j == 0 ? ':' : ',',
                                   g_array_index(outlier->causes, Cause, j).row->cells[0]);
        }
    }
    g_assert_cmpstr(g_strchug(text->str), ==, expected);
}

static void only_the_responsible_rows_are_blamed(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 17, 0, "a=4000 b=3000 c=2000 d=1000");
    store_hosts(scene, 18, 18, 0, "a=2000 b=1500 c=1000 d=500 log=5000");
    store_hosts(scene, 19, 19, 0, "a=4400 b=3300 c=2200");
    store_hosts(scene, 20, 20, 0, "a=6000 b=4500 c=3000 d=1500");
    assert_outliers(scene, "web18:log web19:d web20:a");
}

static void of_two_rows_the_one_that_moved_is_blamed(Scene *scene, const void *unused)
{
    store_hosts(scene, 1, 17, 0, "f=1000 g=5000");
    store_hosts(scene, 18, 18, 0, "f=1000 g=5000 log=6000");
    store_hosts(scene, 19, 19, 0, "f=3000 g=5000");
    store_hosts(scene, 20, 20, 0, "f=1000 g=3500");
    assert_outliers(scene, "web18:log web19:f web20:g");
}

static void hosts_are_held_against_their_own_kind(Scene *scene, const void *unused)
{
    store_hosts(scene, 8, 12, 0, "serve=5000");
    for (int i = 1; i <= 5; i++) {
        Short name = short_printf("web%d", i);
        HostMetadata host = {name.text, (char *[]){"service=db", NULL}};
        store_counts(scene, batch_builder_new(&host, FIXTURE_NOON_NS, 10 * NS_PER_SECOND),
                     i == 2 ? "scan=4000 vacuum=1000" : "scan=5000");
    }
    store_counts(scene, fixture_batch("lonely", 0), "other=5000");
    assert_outliers(scene, "web2:vacuum,scan");
}

// The store sums these hosts together for the year, whatever they run.
static void a_year_of_unlike_hosts_is_exact_or_refused(void)
{
    static const char *const divisive[] = {"key=sym host=ip-10-0-3-1", "key=sym key=host"};
    g_autofree char *path = fixture_path("fleet.db");
    g_autoptr(Store) store = store_open(path, STORE_FLEET, NULL);
    g_autoptr(Arena) arena = arena_new();
    Scene scene = {arena, store};
    Retention retention = RETENTION_DEFAULT;

    store_counts(&scene, fixture_batch("ip-10-0-3-1", 0), "scan=3000");
    store_counts(&scene, fixture_batch("ip-10-0-3-2", 0), "serve=1000");
    fixture_do_jobs(store, &retention, FIXTURE_NOON_NS + 40 * NS_PER_DAY, SIZE_MAX);

    const Pfleet__Profile *all = ask(&scene, "key=sym", 0)->profiles[0];
    g_assert_cmpuint(all->rows[0]->self->samples, ==, 3000);
    g_assert_cmpuint(all->rows[1]->self->samples, ==, 1000);
    g_assert_cmpuint(ask(&scene, "host=ip-10-0-3-2", 0)->profiles[0]->total->samples, ==, 1000);
    for (size_t i = 0; i < G_N_ELEMENTS(divisive); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(fixture_ask(store, arena, PFLEET__VIEW__ROWS, divisive[i], &error));
        fixture_assert_error(error, ERROR_NO_DATA, "which host of a group *");
    }
}

static void add_scene(const char *path, void (*test)(Scene *, const void *))
{
    g_test_add(path, Scene, NULL, scene_open, test, scene_close);
}

int main(int argc, char **argv)
{
    static const Regime others = {{10, 10}, false, 6000, 0.2, 0.05};
    static const Regime same = {{5, 5}, true, 6000, 0.2, 0.05};
    static const Regime stepping = {{1, 1}, true, 6000, 0.2, 0.05};
    static const Regime walking = {{1, 1}, true, 6000, 0.2, 0.05, .batches = 6};

    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/evidence/tables", chances_agree_with_the_tables);
    g_test_add_data_func("/diff/gate/other-hosts", &others, the_gate_tells_growth_from_spread);
    g_test_add_data_func("/diff/gate/same-hosts", &same, the_gate_tells_growth_from_spread);
    g_test_add_data_func("/diff/drift/one-batch", &stepping, a_host_s_drift_is_not_a_change);
    g_test_add_data_func("/diff/drift/batches", &walking, a_host_s_drift_is_not_a_change);
    add_scene("/diff/appear", rows_appear_vanish_and_keep_their_names);
    add_scene("/diff/limit", a_row_can_rise_from_past_the_limit);
    add_scene("/diff/chore", one_host_s_job_is_not_the_fleet_s);
    add_scene("/diff/absolute", a_row_that_goes_does_not_raise_the_others);
    add_scene("/diff/rates", more_hosts_and_time_are_not_growth);
    add_scene("/diff/no-duration", data_without_a_duration_is_compared_by_totals);
    add_scene("/diff/command", a_recording_of_a_command_is_known_as_one);
    add_scene("/diff/tenure", a_rate_is_of_the_time_that_a_build_ran);
    g_test_add_func("/outliers/one-of-twenty", one_host_of_twenty_stands_out);
    g_test_add_func("/outliers/heavy-tails", heavy_tails_are_not_outliers);
    add_scene("/outliers/blame", only_the_responsible_rows_are_blamed);
    add_scene("/outliers/two-rows", of_two_rows_the_one_that_moved_is_blamed);
    add_scene("/outliers/groups", hosts_are_held_against_their_own_kind);
    g_test_add_func("/outliers/year", a_year_of_unlike_hosts_is_exact_or_refused);
    return g_test_run();
}
