#include <math.h>
#include <string.h>

#include "base/error.h"
#include "query/compare/common/change_score.h"
#include "query/compare/comparison.h"
#include "query/compare/diff/fetch_sides.h"
#include "query/reply/diff_result.h"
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
        ChangeScore change =
            change_score((SampledValue){2, 1e-12}, (SampledValue){1, 1e-12}, spread);
        g_assert_cmpfloat_with_epsilon(change.score, -table[i][1], 1e-3);
        g_assert_cmpfloat_with_epsilon(change.p_value / table[i][2], 1, 0.15);
    }
    ChangeScore counts =
        change_score((SampledValue){9900, 1}, (SampledValue){10100, 1}, (Spread){0});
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
    uint32_t rows_split_max; // by host, in the inner queries of a diff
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

static Pfleet__Reply *ask(Scene *scene, const char *words)
{
    return fixture_reply(scene->store, scene->arena, PFLEET__VIEW__ROWS, words);
}

static Pfleet__Reply *ask_inner(void *context, const Pfleet__Query *query, Arena *arena,
                                GError **error)
{
    const Scene *scene = context;
    Pfleet__Query limited = *query;

    limited.by_host = MIN(query->by_host, scene->rows_split_max);
    Pfleet__Reply *reply = query_answer(scene->store, &limited, &(QuerySetting){0}, arena, error);
    return reply != NULL && reply_check(reply, arena, error) ? reply : NULL;
}

// `expected` is like "+f -g": the rows that changed significantly at the tenth second.
static const Pfleet__Diff *assert_changes(Scene *scene, uint32_t by_host, const char *expected)
{
    Pfleet__Query *query = fixture_query(scene->arena, PFLEET__VIEW__DIFF, "key=sym since=10");
    QuerySource source = {.ask = ask_inner, .context = scene};
    g_autoptr(GString) text = g_string_new(NULL);

    scene->rows_split_max = by_host;
    query->base_selection = MESSAGE_NEW(scene->arena, base_selection);
    query->base_selection->until = query->since;
    const Pfleet__Diff *diff = comparison_answer(query, &source, NULL, scene->arena, NULL)->diff;
    for (size_t i = 0; i < diff->events[0]->n_rows; i++) {
        const Pfleet__Change *row = diff->events[0]->rows[i];
        if (row->is_significant) {
            g_string_append_printf(text, "%c%s ", change_ratio(row) > 1 ? '+' : '-', row->cells[0]);
        }
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
    return diff;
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
    const Pfleet__EventDiff *event = assert_changes(scene, DIFF_ROWS_JUDGED, "")->events[0];

    g_assert_cmpfloat_with_epsilon(event->base_scale, 1.0 / (2 * 10), 1e-12);
    g_assert_cmpfloat_with_epsilon(event->new_scale, 1.0 / (6 * 20), 1e-12);
}

static void data_without_a_duration_is_compared_by_totals(Scene *scene, const void *unused)
{
    store_counts(scene, batch_builder_new(&(HostMetadata){"a"}, FIXTURE_NOON_NS, 0), "f=500 g=500");
    store_hosts(scene, 1, 1, 10, "f=500 g=1000");
    const Pfleet__Diff *diff = assert_changes(scene, DIFF_ROWS_JUDGED, "+g");
    g_assert_cmpint(diff->basis, ==, PFLEET__BASIS__HOST_TOTALS);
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
    g_assert_true(ask(scene, "key=sym")->of_command);
    g_assert_false(ask(scene, "key=sym until=10")->of_command); // a part has no true total
    g_assert_true(store_replay(scene->store,
                               &(ReplayOptions){.sink = assert_of_command, .context = &count},
                               &since_ns, NULL));
    g_assert_cmpint(count, ==, 1);
    store_hosts(scene, 1, 1, 0, "f=1");
    g_assert_false(ask(scene, "key=sym")->of_command);
}

// "web1:f,g web2:f"
static void assert_outliers(Scene *scene, const char *expected)
{
    const Pfleet__Outliers *outliers =
        fixture_reply(scene->store, scene->arena, PFLEET__VIEW__OUTLIERS, "key=sym")->outliers;
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < outliers->n_hosts; i++) {
        const Pfleet__Outlier *outlier = outliers->hosts[i];
        g_string_append_printf(text, " %s", outlier->host);
        for (size_t j = 0; j < outlier->n_rows; j++) {
            g_string_append_printf(text, "%c%s", j == 0 ? ':' : ',', outlier->rows[j]->cells[0]);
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
        ShortText name = short_printf("web%d", i);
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

    const Pfleet__Profile *all = ask(&scene, "key=sym")->profiles[0];
    g_assert_cmpuint(all->rows[0]->self->samples, ==, 3000);
    g_assert_cmpuint(all->rows[1]->self->samples, ==, 1000);
    g_assert_cmpuint(ask(&scene, "host=ip-10-0-3-2")->profiles[0]->total->samples, ==, 1000);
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
    g_test_add_func("/score/tables", chances_agree_with_the_tables);
    g_test_add_data_func("/diff/gate/other-hosts", &others, the_gate_tells_growth_from_spread);
    g_test_add_data_func("/diff/gate/same-hosts", &same, the_gate_tells_growth_from_spread);
    g_test_add_data_func("/diff/drift/one-batch", &stepping, a_host_s_drift_is_not_a_change);
    g_test_add_data_func("/diff/drift/batches", &walking, a_host_s_drift_is_not_a_change);
    add_scene("/diff/appear", rows_appear_vanish_and_keep_their_names);
    add_scene("/diff/limit", a_row_can_rise_from_past_the_limit);
    add_scene("/diff/one-host-job", one_host_s_job_is_not_the_fleet_s);
    add_scene("/diff/absolute", a_row_that_goes_does_not_raise_the_others);
    add_scene("/diff/rates", more_hosts_and_time_are_not_growth);
    add_scene("/diff/no-duration", data_without_a_duration_is_compared_by_totals);
    add_scene("/diff/command", a_recording_of_a_command_is_known_as_one);
    g_test_add_func("/outliers/one-of-twenty", one_host_of_twenty_stands_out);
    g_test_add_func("/outliers/heavy-tails", heavy_tails_are_not_outliers);
    add_scene("/outliers/blame", only_the_responsible_rows_are_blamed);
    add_scene("/outliers/two-rows", of_two_rows_the_one_that_moved_is_blamed);
    add_scene("/outliers/groups", hosts_are_held_against_their_own_kind);
    g_test_add_func("/outliers/year", a_year_of_unlike_hosts_is_exact_or_refused);
    return g_test_run();
}
