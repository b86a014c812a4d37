#include "tests/support/synthetic_fleet.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/store_fixture.h"

enum {
    FUNCTIONS = 200,
    ODD_HOST = 3,
    SEED = 20261225,
};

#define DRIFT_STRENGTH 0.5

typedef struct {
    size_t number;
    double cores[FUNCTIONS];
    bool is_odd;
} Machine;

static double normal(GRand *rand)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(rand)));

    return radius * cos(2 * M_PI * g_rand_double(rand));
}

static double noise(GRand *rand, const Regime *regime, double spread)
{
    double squares = 0;

    for (int i = 0; i < 3; i++) {
        squares += regime->heavy_tails ? pow(normal(rand), 2) : 1.0 / 3;
    }
    return exp(spread * normal(rand) / sqrt(squares));
}

static uint64_t poisson(GRand *rand, double mean)
{
    uint64_t count = 0;

    if (mean > 100) {
        return (uint64_t)fmax(round(mean + sqrt(mean) * normal(rand)), 0);
    }
    double product = g_rand_double(rand);
    for (double least = exp(-mean); product > least; count++) {
        product *= g_rand_double(rand);
    }
    return count;
}

static void shake(Machine *machine, GRand *rand, const Regime *regime, double strength)
{
    double load = noise(rand, regime, strength * regime->load_spread);

    for (int i = 0; i < FUNCTIONS; i++) {
        machine->cores[i] *= load * noise(rand, regime, strength * regime->function_spread);
    }
}

static Machine new_machine(GRand *rand, const Regime *regime, size_t number)
{
    Machine machine = {number, {0.2, 0.1, 0.05}};

    for (int i = 3; i < FUNCTIONS; i++) {
        machine.cores[i] = 0.163 / (i + 1);
    }
    shake(&machine, rand, regime, 1);
    return machine;
}

static void grow(Machine *machine, Growth growth)
{
    for (int i = 0; i < FUNCTIONS; i++) {
        machine->cores[i] *= growth.function == i || growth.function < 0 ? growth.factor : 1;
    }
}

static void add_window(Store *store, GRand *rand, const Regime *regime, const Machine *machine,
                       int64_t start_ns)
{
    int64_t duration_ns = SYNTHETIC_WINDOW_NS / MAX(regime->batches, 1);
    bool is_slow = regime->mixed_rates && (machine->number + start_ns / SYNTHETIC_WINDOW_NS) % 2;
    double samples = regime->samples / (is_slow ? 10 : 1);
    ShortText name = short_printf("web%zu", machine->number);
    HostMetadata host = {name.text, NULL, machine->is_odd ? "6.8.0" : "6.1.0", "EPYC"};
    TaskInfo task = {7, 7, "shop", "shop", machine->is_odd ? "77aa" : "5b0b"};
    g_autoptr(BatchBuilder) batch = batch_builder_new(&host, start_ns, (uint64_t)duration_ns);
    SampleKey key = {batch_add_series(batch, "cpu-clock", "ns", 0), batch_add_task(batch, &task)};
    g_autoptr(GError) error = NULL;

    for (int i = 0; i < FUNCTIONS; i++) {
        uint64_t count = poisson(rand, machine->cores[i] * samples / MAX(regime->batches, 1));
        if (count > 0) {
            ShortText sym = short_printf("f%d", i);
            FunctionInfo function = {.dso = "shop", .name = sym.text};
            key.stack = batch_add_stack(batch, 0, batch_add_function(batch, &function));
            batch_add_samples(batch, key, count, count * (uint64_t)(SYNTHETIC_WINDOW_NS / samples));
        }
    }
    store_add(store, batch_builder_finish(batch), &error);
    g_assert_no_error(error);
}

// The means of two runs of n batches differ by 2/n of a batch's variance if batches are
// independent, and by (2n^2 + 1) / 3n of a step's variance in a random walk.
static void add_batches(Store *store, GRand *rand, const Regime *regime, Machine machine,
                        Growth growth, int64_t start_ns)
{
    double n = regime->batches;
    bool walks = regime->drifting == DRIFTING_WALK;
    double strength = DRIFT_STRENGTH / sqrt(walks ? (2 * n * n + 1) / (3 * n) : 2 / n);

    for (int i = 0; i < 2 * regime->batches; i++) {
        if (i == regime->batches) {
            grow(&machine, growth);
        }
        Machine now = machine;
        shake(&now, rand, regime, strength);
        add_window(store, rand, regime, &now, start_ns + i * SYNTHETIC_WINDOW_NS / regime->batches);
        machine = walks ? now : machine;
    }
}

void synthetic_pair(Store *store, GRand *rand, const Regime *regime, Growth growth,
                    int64_t start_ns)
{
    for (size_t i = 1; i <= MAX(regime->hosts[0], regime->hosts[1]); i++) {
        Machine machine = new_machine(rand, regime, i);
        if (regime->batches > 0) {
            add_batches(store, rand, regime, machine, growth, start_ns);
            continue;
        }
        if (i <= regime->hosts[0]) {
            add_window(store, rand, regime, &machine, start_ns);
        }
        if (regime->same_hosts) {
            shake(&machine, rand, regime, DRIFT_STRENGTH);
        } else {
            machine = new_machine(rand, regime, regime->hosts[0] + i);
        }
        grow(&machine, growth);
        if (i <= regime->hosts[1]) {
            add_window(store, rand, regime, &machine, start_ns + SYNTHETIC_WINDOW_NS);
        }
    }
}

void synthetic_peers(Store *store, GRand *rand, const Regime *regime, Growth growth,
                     int64_t start_ns)
{
    for (size_t i = 1; i <= regime->hosts[0]; i++) {
        Machine machine = new_machine(rand, regime, i);
        machine.is_odd = i == ODD_HOST && growth.factor != 1;
        if (machine.is_odd) {
            grow(&machine, growth);
        }
        add_window(store, rand, regime, &machine, start_ns);
    }
}

static Pfleet__Moment *new_moment(Arena *arena, int64_t moment_ns)
{
    Pfleet__Moment *moment = MESSAGE_NEW(arena, moment);

    moment->ns = moment_ns;
    return moment;
}

static const Pfleet__Reply *ask(Store *store, const Pfleet__Query *query, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    const Pfleet__Reply *reply = query_answer(store, query, &(QuerySetting){0}, arena, &error);

    g_assert_no_error(error);
    return reply;
}

static bool is_grown(Growth growth, const char *sym)
{
    return growth.factor != 1 &&
           (growth.function < 0 || strcmp(sym, short_printf("f%d", growth.function).text) == 0);
}

static Outcome judge_pair(Store *store, Arena *arena, Growth growth, int64_t start_ns)
{
    Pfleet__Query *query = fixture_query(arena, PFLEET__VIEW__DIFF, "key=sym");

    query->at = new_moment(arena, start_ns + SYNTHETIC_WINDOW_NS);
    query->window_ns = SYNTHETIC_WINDOW_NS;
    query->gate = MESSAGE_NEW(arena, gate);
    query->gate->percent = 10;
    const Pfleet__Diff *diff = ask(store, query, arena)->diff;
    const Pfleet__EventDiff *event = diff->events[0];
    Outcome outcome = {diff->gate_failed, growth.function < 0 && event->total->is_significant};

    for (size_t i = 0; i < event->n_rows; i++) {
        const Pfleet__Change *row = event->rows[i];
        *(is_grown(growth, row->cells[0]) ? &outcome.hits : &outcome.strays) |= row->is_significant;
    }
    return outcome;
}

static Outcome judge_peers(Store *store, Arena *arena, Growth growth, int64_t start_ns)
{
    Pfleet__Query *query = fixture_query(arena, PFLEET__VIEW__OUTLIERS, "key=sym");

    query->since = new_moment(arena, start_ns);
    query->until = new_moment(arena, start_ns + SYNTHETIC_WINDOW_NS);
    const Pfleet__Outliers *outliers = ask(store, query, arena)->outliers;
    Outcome outcome = {outliers->n_hosts > 0};

    for (size_t i = 0; i < outliers->n_hosts; i++) {
        const Pfleet__Outlier *outlier = outliers->hosts[i];
        bool is_odd = growth.factor != 1 && strcmp(outlier->host, "web3") == 0;
        outcome.strays |= !is_odd;
        outcome.hits |= i == 0 && is_odd && is_grown(growth, outlier->rows[0]->cells[0]);
    }
    return outcome;
}

static int64_t start_of_trial(int trial)
{
    return FIXTURE_NOON_NS + 2 * SYNTHETIC_WINDOW_NS * trial;
}

static Outcome run_trials(const char *path, const Regime *regime, Growth growth, int trials,
                          __typeof__(synthetic_pair) *fill, __typeof__(judge_pair) *judge)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED + regime->seed);
    g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
    Outcome sum = {0};

    g_assert_nonnull(store);
    for (int i = 0; i < trials; i++) {
        fill(store, rand, regime, growth, start_of_trial(i));
    }
    g_assert_true(store_commit(store, NULL));
    for (int i = 0; i < trials; i++) {
        g_autoptr(Arena) arena = arena_new();
        Outcome outcome = judge(store, arena, growth, start_of_trial(i));
        sum = (Outcome){sum.alarms + outcome.alarms, sum.hits + outcome.hits,
                        sum.strays + outcome.strays};
    }
    unlink(path);
    return sum;
}

Outcome synthetic_diff_trials(const char *path, const Regime *regime, Growth growth, int trials)
{
    return run_trials(path, regime, growth, trials, synthetic_pair, judge_pair);
}

Outcome synthetic_outlier_trials(const char *path, const Regime *regime, Growth growth, int trials)
{
    return run_trials(path, regime, growth, trials, synthetic_peers, judge_peers);
}
