// Seeded fleets with a known profile and known noise, for judging `diff` and `outliers`.
//
// Every host spends about one core in 200 functions: "f0" has 20% of it, "f1" 10%, "f2" 5%, and
// the rest fall off by Zipf's law.
#pragma once

#include "store/store.h"

#define SYNTHETIC_WINDOW_NS (60 * NS_PER_SECOND)

// How the drift between the means of the sides, which is the same for each, comes about.
typedef enum {
    DRIFTING_WALK,        // by a random walk, a step to each batch
    DRIFTING_INDEPENDENT, // each batch varies by itself
} Drifting;

typedef struct {
    size_t hosts[2];        // of the base and the new side
    bool same_hosts;        // then each keeps its profile, and drifts by half of each spread
    double samples;         // of a host in a window
    double load_spread;     // the standard deviation of the log of a host's load
    double function_spread; // and of each of its functions, on top of that
    bool heavy_tails;       // Student's t with 3 degrees of freedom, in place of the normal
    bool mixed_rates;       // every other host, on alternate sides, takes a tenth of the samples
    int batches;            // into which a pair's window is split; 0 means one
    Drifting drifting;      // of the same hosts, if there are batches
    uint32_t seed;          // of a series of trials; 0 is that of the documented tables
} Regime;

typedef struct {
    int function; // -1 for all
    double factor;
} Growth;

// These two add 60 s of "web1", "web2" and so on, uncommitted. The new side of a pair follows the
// base, and has the growth. Of peers, "web3" has it, with a kernel and a build of its own.
void synthetic_pair(Store *store, GRand *rand, const Regime *regime, Growth growth,
                    int64_t start_ns);
void synthetic_peers(Store *store, GRand *rand, const Regime *regime, Growth growth,
                     int64_t start_ns);

typedef struct {
    int alarms; // trials in which the gate of 10% failed, or there was an outlier
    int hits;   // in which what grew was flagged; for outliers, as the first row of the first host
    int strays; // in which another row was flagged, or another host
} Outcome;

// So many trials, each through a store at `path`, its queries and the analysis.
Outcome synthetic_diff_trials(const char *path, const Regime *regime, Growth growth, int trials);
Outcome synthetic_outlier_trials(const char *path, const Regime *regime, Growth growth, int trials);
