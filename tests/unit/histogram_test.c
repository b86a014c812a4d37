#include <math.h>

#include "base/error.h"
#include "collect/histograms/histogram_values.h"
#include "collect/histograms/pairs.h"
#include "collect/histograms/syscalls.h"
#include "model/histogram.h"
#include "query/reply/distribution.h"
#include "query/reply/reply_check.h"
#include "tests/support/any_store.h"
#include "tests/support/store_fixture.h"

#define HISTOGRAMS PFLEET__VIEW__HISTOGRAMS

static uint64_t random_value(void)
{
    return (uint64_t)exp2(g_test_rand_double_range(0, 48)) - 1;
}

static Store *open_store(StoreMode mode)
{
    g_autofree char *path = fixture_path("histogram.db");

    return any_store_open(path, mode);
}

static void add_value(BatchBuilder *builder, uint32_t series, uint64_t value)
{
    fixture_samples(builder, series, bin_format(&(Bin){bucket_low(value)}).text, 1, value);
}

static int compare_values(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void test_buckets_tile(void)
{
    size_t count = 0;

    for (uint64_t low = 0; low < HISTOGRAM_LIMIT; low = bucket_high(low), count++) {
        g_assert_true(bucket_is_valid(low));
        g_assert_cmpuint(bucket_low(bucket_high(low) - 1), ==, low);
    }
    g_assert_cmpuint(count, ==, 16 + 16 * (48 - 4));
    g_assert_cmpuint(bucket_high(32768), ==, 34816);
}

static void test_frames(void)
{
    static const char *const good[] = {"0", "4096", "1536 openat", "1536 openat ENOENT"};
    static const char *const bad[] = {
        "",
        "main",
        "-1",
        " 8",
        "8 ",
        "8x",
        "4097",
        "8  read",
        "8 a b c",
        "281474976710656",
        "99999999999999999999999",
        "8 0123456789012345678901234567890123456789",
    };
    Bin bin;

    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_assert_true(bin_parse(good[i], &bin));
        BinFrame frame = bin_format(&bin);
        g_assert_cmpstr(frame.text, ==, good[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_assert_false(bin_parse(bad[i], &bin));
    }
}

static void test_specs(void)
{
    static const char *const names[][2] = {
        {" block-latency", "block-latency"},
        {"a:b   field=c ", "a:b field=c"},
        {"a:b->c:d", "a:b -> c:d"},
        {"a:b  ->  c:d  on=x=x, y = z", "a:b -> c:d on=x,y=z"},
        {"uprobe:/a:operator-> -> uretprobe:/a:operator->",
         "uprobe:/a:operator-> -> uretprobe:/a:operator->"},
    };
    static const char *const wrong[] = {
        "",
        "a:b",
        "a:b field=",
        "a field=b c",
        "a ->",
        "-> b",
        "a -> a",
        "a -> b -> c",
        "a -> b on=",
        "a -> b on=x=",
        "a -> b on=x,,y",
        "a -> b field=x",
        "a -> b on=a,b,c,d,e",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(HistogramSpec) spec = histogram_spec_parse(names[i][0], NULL);
        g_assert_cmpstr(spec->name, ==, names[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(histogram_spec_parse(wrong[i], &error));
        fixture_assert_error(error, ERROR_USAGE, "*hint: write*");
    }
}

static void test_percentiles(void)
{
    g_autoptr(Store) store = open_store(STORE_RECORDING);
    g_autoptr(Arena) arena = arena_new();
    uint64_t values[3000];
    Sum sum = 0;

    for (size_t host = 0; host < 3; host++) {
        BatchBuilder *builder = fixture_batch(short_printf("web%zu", host).text, 0);
        uint32_t series = batch_add_series(builder, "hist:x", "ns", 0);
        for (size_t i = host; i < G_N_ELEMENTS(values); i += 3) {
            sum += values[i] = random_value();
            add_value(builder, series, values[i]);
        }
        fixture_store(store, builder);
    }
    const Pfleet__Histogram *merged =
        fixture_reply(store, arena, HISTOGRAMS, "")->histograms[0]->rows[0];

    qsort(values, G_N_ELEMENTS(values), sizeof *values, compare_values);
    g_assert_cmpuint(distribution_count(merged), ==, G_N_ELEMENTS(values));
    g_assert_true(wide_value(merged->sum) == sum);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        double estimate = distribution_percentile(merged, ((double)i + 0.5) / 3000);
        g_assert_cmpfloat(fabs(estimate - (double)values[i]), <=, (double)values[i] / 32);
    }
}

static void add_calls(Store *store, const char *host, int64_t second)
{
    BatchBuilder *builder = fixture_batch(host, second);
    uint32_t series = batch_add_series(builder, "hist:calls", "ns", 2);

    fixture_samples(builder, series, "1024 read", 10, 10240);
    fixture_samples(builder, series, "1024 read EAGAIN", 3, 3100);
    fixture_samples(builder, series, "64 close EBADF", 1, 65);
    fixture_samples(builder, series, "main;work", 7, 7);
    fixture_store(store, builder);
}

static void assert_calls_of_two_hosts(Store *store)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Query *query = fixture_query(arena, HISTOGRAMS, "top=1");
    QuerySetting setting = {.now_ns = FIXTURE_NOON_NS + NS_PER_DAY};

    query->by_own_key = true;
    Pfleet__Reply *reply = query_answer(store, query, &setting, arena, NULL);
    const Pfleet__HistogramTable *table = reply->histograms[0];

    g_assert_true(reply_check(reply, arena, NULL));
    g_assert_cmpuint(table->count, ==, 28);
    g_assert_cmpuint(table->lost, ==, 4);
    g_assert_cmpuint(table->n_rows, ==, 1);
    g_assert_cmpstr(table->rows[0]->own_key, ==, "read");
    g_assert_cmpuint(table->rows[0]->count[0], ==, 26);
    g_assert_cmpuint(distribution_errors(table->rows[0]), ==, 6);
    g_assert_cmpstr(reply->notices[reply->n_notices - 1], ==,
                    "14 samples of 'hist:calls' name no bucket, and are left out");
    table->rows[0]->low[0]++;
    g_assert_false(reply_check(reply, arena, NULL));
}

static void test_every_tier(void)
{
    g_autoptr(Store) store = open_store(STORE_FLEET);
    Retention retention = RETENTION_DEFAULT;

    add_calls(store, "web1", 0);
    add_calls(store, "web2", 10);
    for (int64_t days = 0; days < 100; days = 3 * days + 1) {
        fixture_do_jobs(store, &retention, FIXTURE_NOON_NS + days * NS_PER_DAY, SIZE_MAX);
        assert_calls_of_two_hosts(store);
    }
}

static void test_few_hosts(void)
{
    g_autoptr(Store) store = open_store(STORE_RECORDING);
    g_autoptr(Arena) arena = arena_new();

    add_calls(store, "web1", 0);
    fixture_store(store, fixture_batch("web2", 0));
    const Pfleet__Reply *reply = fixture_reply(store, arena, HISTOGRAMS, "");

    g_assert_cmpstr(reply->notices[reply->n_notices - 1], ==,
                    "'calls' has values from only 1 of the 2 hosts: web1");
}

static void test_step_of_time(void)
{
    g_autoptr(Store) store = open_store(STORE_RECORDING);
    g_autoptr(Arena) arena = arena_new();

    add_calls(store, "web1", 0);
    add_calls(store, "web1", 10);
    const Pfleet__Reply *reply = fixture_reply(store, arena, HISTOGRAMS, "key=time");

    g_assert_cmpuint(reply->bucket_ns, ==, 10 * NS_PER_SECOND);
    g_assert_cmpuint(reply->histograms[0]->n_rows, ==, 2);
    size_t usual_notices = reply->n_notices;

    reply = fixture_reply(store, arena, HISTOGRAMS, "key=time bucket=1");
    g_assert_cmpuint(reply->n_notices, ==, usual_notices + 1);
    g_assert_true(g_str_has_prefix(reply->notices[0], "batches are further apart than 1s"));
}

static void test_no_profile(void)
{
    static const Pfleet__View views[] = {PFLEET__VIEW__ROWS, PFLEET__VIEW__STACKS,
                                         PFLEET__VIEW__COUNTERS};
    g_autoptr(Store) store = open_store(STORE_RECORDING);
    g_autoptr(Arena) arena = arena_new();

    add_calls(store, "web1", 0);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(views); i++) {
        g_autoptr(GError) error = NULL;
        fixture_ask(store, arena, views[i / 2], i % 2 ? "event=hist:calls key=comm" : "", &error);
        fixture_assert_error(error, ERROR_NO_DATA, "calls is a histogram*`pfleet hist`");
    }
}

static void start_at(Pairs *pairs, uint64_t key, int64_t time_ns)
{
    pairs_start(pairs, &(PairKey){{key}}, &(PairStart){time_ns});
}

// When the key's start was; 0 if it has none.
static int64_t end_of(Pairs *pairs, uint64_t key)
{
    PairStart start = {0};

    pairs_end(pairs, &(PairKey){{key}}, &start);
    return start.time_ns;
}

static void test_pairs_are_bounded(void)
{
    g_autoptr(Pairs) pairs = pairs_new();

    for (int i = 1; i <= PAIRS_MAX + 10; i++) {
        start_at(pairs, (uint64_t)i, i);
    }
    start_at(pairs, 20, PAIRS_MAX + 11);
    g_assert_cmpuint(pairs_sweep(pairs, 0), ==, 11);
    g_assert_cmpint(end_of(pairs, 10), ==, 0);
    g_assert_cmpint(end_of(pairs, 11), ==, 11);
    g_assert_cmpint(end_of(pairs, 11), ==, 0);
    g_assert_cmpuint(pairs_sweep(pairs, PAIR_AGE_MAX_NS + PAIRS_MAX + 10), ==, PAIRS_MAX - 2);
    g_assert_cmpint(end_of(pairs, 20), ==, PAIRS_MAX + 11);
}

// The first end and the second start are lost, so the second end must find nothing.
static void test_loss_makes_no_long_pair(void)
{
    g_autoptr(Pairs) pairs = pairs_new();

    start_at(pairs, 1, 100);
    pairs_note_gap(pairs, 500);
    start_at(pairs, 2, 200); // on a CPU that loses nothing
    start_at(pairs, 3, 501);
    g_assert_cmpint(end_of(pairs, 1), ==, 0);
    g_assert_cmpint(end_of(pairs, 2), ==, 0);
    g_assert_cmpint(end_of(pairs, 3), ==, 501);
    g_assert_cmpuint(pairs_sweep(pairs, 600), ==, 2);
}

static bool feed(HistogramValues *values, size_t input, int64_t time_ns, MeasuredValue *measured)
{
    Record record = {RECORD_SAMPLE, time_ns, .sample = {.raw = (uint8_t[]){8, 7}, .raw_size = 2}};

    return histogram_values_handle(values, input, &record, measured);
}

static void test_requeue_is_no_loss(void)
{
    g_autoptr(HistogramSpec) spec = histogram_spec_parse("block-latency", NULL);
    HistogramEvent input = {.matched = {{0, 1}, {1, 1}}, .is_block = true};
    HistogramEvents inputs = {{input, input, input}, HISTOGRAM_EVENTS_MAX};
    HistogramValues *values = histogram_values_new(spec, &inputs);
    MeasuredValue measured;

    g_assert_cmpstr(spec->events[EVENT_CANCEL], ==, "block:block_rq_requeue");
    g_assert_false(feed(values, EVENT_START, 100, &measured));
    g_assert_false(feed(values, EVENT_CANCEL, 110, &measured));
    g_assert_false(feed(values, EVENT_START, 500, &measured));
    g_assert_true(feed(values, EVENT_END, 570, &measured));
    g_assert_cmpuint(measured.value, ==, 70);
    g_assert_cmpuint(histogram_values_sweep(values, 600), ==, 0);
    histogram_values_free(values);
}

static void test_odd_syscalls(void)
{
    ShortText names[] = {syscall_name((Syscall){-1}), syscall_name((Syscall){99999, true}),
                         syscall_error_name(4000), syscall_error_name(512)};

    g_assert_cmpstr(names[0].text, ==, "syscall_-1");
    g_assert_cmpstr(names[1].text, ==, "syscall32_99999");
    g_assert_cmpstr(names[2].text, ==, "errno_4000");
    g_assert_cmpstr(names[3].text, ==, "interrupted");
    g_assert_cmpuint(syscall_error((uint64_t)-4095), ==, 4095);
    g_assert_cmpuint(syscall_error((uint64_t)-4096), ==, 0); // an address
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/histogram/buckets-tile-the-values", test_buckets_tile);
    g_test_add_func("/histogram/only-bins-are-read-as-bins", test_frames);
    g_test_add_func("/histogram/a-spec-has-one-name", test_specs);
    g_test_add_func("/histogram/merged-percentiles-are-within-a-32nd", test_percentiles);
    g_test_add_func("/histogram/every-tier-gives-the-same", test_every_tier);
    g_test_add_func("/histogram/hosts-without-it-are-noticed", test_few_hosts);
    g_test_add_func("/histogram/a-step-of-time-holds-a-batch", test_step_of_time);
    g_test_add_func("/histogram/is-never-a-profile", test_no_profile);
    g_test_add_func("/histogram/pairs-are-bounded-and-counted", test_pairs_are_bounded);
    g_test_add_func("/histogram/loss-makes-no-long-pair", test_loss_makes_no_long_pair);
    g_test_add_func("/histogram/a-requeued-request-is-no-loss", test_requeue_is_no_loss);
    g_test_add_func("/histogram/odd-system-calls-have-names", test_odd_syscalls);
    return g_test_run();
}
