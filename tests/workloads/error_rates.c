// Prints the tables of docs/internals/statistics.md: how often diff and outliers are wrong on
// synthetic fleets.
//
//   error_rates diff|outliers TRIALS [GLOB [SEED]]
//
// GLOB chooses rows by their names. Any SEED but 0 gives other fleets than the documented ones.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "tests/support/store_fixture.h"
#include "tests/support/synthetic_fleet.h"

typedef struct {
    const char *name;
    Regime regime;
} Case;

static const Case pairs[] = {
    {"2 and 2 others", {{2, 2}, false, 6000, 0.2, 0.05}},
    {"5 and 5 others", {{5, 5}, false, 6000, 0.2, 0.05}},
    {"20 and 20 others", {{20, 20}, false, 6000, 0.2, 0.05}},
    {"200 and 200 others", {{200, 200}, false, 6000, 0.2, 0.05}},
    {"the same 2", {{2, 2}, true, 6000, 0.2, 0.05}},
    {"the same 5", {{5, 5}, true, 6000, 0.2, 0.05}},
    {"the same 20", {{20, 20}, true, 6000, 0.2, 0.05}},
    {"20 and a canary", {{20, 1}, false, 6000, 0.2, 0.05}},
    {"20 and a canary, loads within 5%", {{20, 1}, false, 60000, 0.05, 0.03}},
    {"20 and 20, heavy tails", {{20, 20}, false, 6000, 0.2, 0.05, true}},
    {"20 and a canary, heavy tails", {{20, 1}, false, 6000, 0.2, 0.05, true}},
    {"20 and 20, functions spread 20%", {{20, 20}, false, 6000, 0.2, 0.2}},
    {"20 and 20, 200 samples a host", {{20, 20}, false, 200, 0.2, 0.05}},
    {"20 and 20, mixed rates", {{20, 20}, false, 6000, 0.2, 0.05, false, true}},
    {"one host, no spread", {{1, 1}, true, 6000}},
    {"one host, drifting 10%", {{1, 1}, true, 6000, 0.2, 0.05}},
    {"one host, 6 batches, no spread", {{1, 1}, true, 6000, .batches = 6}},
    {"one host, 6 batches, a random walk of 10%", {{1, 1}, true, 6000, 0.2, 0.05, .batches = 6}},
    {"one host, 6 batches, independent, 10%",
     {{1, 1}, true, 6000, 0.2, 0.05, .batches = 6, .drifting = DRIFTING_INDEPENDENT}},
    {"one host, 30 batches, no spread", {{1, 1}, true, 30000, .batches = 30}},
    {"one host, 30 batches, a random walk of 10%", {{1, 1}, true, 30000, 0.2, 0.05, .batches = 30}},
    {"one host, 30 batches, independent, 10%",
     {{1, 1}, true, 30000, 0.2, 0.05, .batches = 30, .drifting = DRIFTING_INDEPENDENT}},
    {0},
};

static const Case groups[] = {
    {"4", {{4}, false, 60000, 0.1, 0.01}},
    {"5", {{5}, false, 60000, 0.1, 0.01}},
    {"20", {{20}, false, 60000, 0.1, 0.01}},
    {"200", {{200}, false, 60000, 0.1, 0.01}},
    {"20, functions spread 5%", {{20}, false, 60000, 0.1, 0.05}},
    {"20, functions spread 20%", {{20}, false, 60000, 0.1, 0.2}},
    {"20, spread 5% with heavy tails", {{20}, false, 60000, 0.1, 0.05, true}},
    {"20, 6,000 samples a host", {{20}, false, 6000, 0.1, 0.01}},
    {"20, 200 samples a host", {{20}, false, 200, 0.1, 0.01}},
    {"20, mixed rates", {{20}, false, 60000, 0.1, 0.01, false, true}},
    {0},
};

static void print_percent(int count, int trials)
{
    printf(" %.1f%% |", 100.0 * count / trials);
}

static void try_diff(const char *path, const Regime *regime, int trials)
{
    Outcome equal = synthetic_diff_trials(path, regime, (Growth){0, 1}, trials);

    print_percent(equal.alarms, trials);
    print_percent(equal.strays, trials);
    print_percent(synthetic_diff_trials(path, regime, (Growth){2, 1.5}, trials).alarms, trials);
    print_percent(synthetic_diff_trials(path, regime, (Growth){-1, 2}, trials).alarms, trials);
}

static void try_outliers(const char *path, const Regime *regime, int trials)
{
    print_percent(synthetic_outlier_trials(path, regime, (Growth){0, 1}, trials).alarms, trials);
    print_percent(synthetic_outlier_trials(path, regime, (Growth){0, 1.15}, trials).hits, trials);
    print_percent(synthetic_outlier_trials(path, regime, (Growth){2, 4}, trials).hits, trials);
}

int main(int argc, char **argv)
{
    uint64_t trials = 0;
    uint64_t seed = 0;

    if (argc < 3 || argc > 5 || !number_parse(argv[2], 1, 100000, &trials, NULL) ||
        (argc == 5 && !number_parse(argv[4], 0, UINT32_MAX, &seed, NULL))) {
        fputs("usage: error_rates diff|outliers TRIALS [GLOB [SEED]]\n", stderr);
        return 2;
    }
    g_autofree char *path = fixture_path("trial.db");
    bool is_diff = strcmp(argv[1], "diff") == 0;
    for (const Case *row = is_diff ? pairs : groups; row->name != NULL; row++) {
        if (argc >= 4 && !text_matches(argv[3], row->name)) {
            continue;
        }
        Regime regime = row->regime;
        regime.seed = (uint32_t)seed;
        printf("| %s |", row->name);
        (is_diff ? try_diff : try_outliers)(path, &regime, (int)trials);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}
