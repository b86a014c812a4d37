#include "cli/analysis/roster.h"

#include <math.h>
#include <string.h>

#include "base/string_table.h"

// A few hosts that happen to agree prove little, so what they show is blended with this guess: that
// hosts differ by 10%, held as firmly as if five of them had shown it.
#define PRIOR_VARIANCE (0.1 * 0.1)
#define PRIOR_FREEDOM 4.0

#define PAIRED_OVERLAP_MIN 0.8

// With fewer samples, a row's own grain says less than the total's.
#define GRAIN_SAMPLES_MIN 30

// Arrays are by seat: a host has the same one on both sides.
typedef struct {
    size_t size;
    uint32_t *seats;    // by the reply's index of a host
    double *even;       // 1 / size for its hosts, 0 for the others
    double *load;       // each host's part of the total
    double *row;        // and of the amount in hand
    double row_samples; // how many of equal weight would be as noisy; 0 if `row` is not known
    double grain;       // of the total
} Bench;

struct Roster {
    const Pair *pair;
    Arena *arena;
    Basis basis;
    size_t seat_count;
    bool is_paired;
    Bench benches[SIDE_COUNT];
};

// Fills in the bench's row.
static void deal(const Roster *roster, Bench *bench, const Part *parts)
{
    double sum = 0;
    double noise = 0;

    memset(bench->row, 0, roster->seat_count * sizeof *bench->row);
    for (const Part *part = parts; part != NULL; part = part->next) {
        const Pfleet__Shares *shares = part->shares;
        for (size_t i = 0; shares != NULL && i < shares->n_host; i++) {
            double value = (roster->basis == BASIS_RATE ? shares->rate : shares->weight)[i];
            bench->row[bench->seats[shares->host[i]]] += value;
            sum += value;
            noise += value * value / (double)MAX(shares->samples[i], 1);
        }
    }
    for (size_t seat = 0; sum > 0 && seat < roster->seat_count; seat++) {
        bench->row[seat] /= sum;
    }
    bench->row_samples = sum > 0 ? sum * sum / noise : 0;
}

static double value_of(const Roster *roster, const Bench *bench, const Pfleet__Amount *amount)
{
    double sum = roster->basis == BASIS_RATE ? amount->rate : (double)wide_value(amount->weight);

    return sum / (double)MAX(bench->size, 1);
}

static void assign_seats(Roster *roster, Side side, StringTable *names)
{
    const Pfleet__Reply *reply = roster->pair->sides->answers[side].reply;
    uint32_t *seats = arena_alloc(roster->arena, reply->n_hosts * sizeof *seats);

    for (size_t i = 0; i < reply->n_hosts; i++) {
        seats[i] = string_table_intern(names, reply->hosts[i]);
        roster->seat_count = MAX(roster->seat_count, seats[i] + 1);
    }
    roster->benches[side].seats = seats;
}

static double *new_column(const Roster *roster)
{
    size_t size = roster->seat_count * sizeof(double);

    return memset(arena_alloc(roster->arena, size), 0, size);
}

static void fill_bench(Roster *roster, Side side)
{
    const Pfleet__Profile *profile = roster->pair->profiles[side];
    g_autoptr(GArray) hosts = pair_hosts(roster->pair, side);
    Bench *bench = &roster->benches[side];

    bench->size = hosts->len;
    bench->even = new_column(roster);
    for (size_t i = 0; i < hosts->len; i++) {
        bench->even[bench->seats[g_array_index(hosts, uint32_t, i)]] = 1.0 / hosts->len;
    }
    bench->row = bench->load = new_column(roster);
    deal(roster, bench, &(Part){profile->total, profile->shares});
    bench->grain = value_of(roster, bench, profile->total) / MAX(bench->row_samples, 1);
    bench->row = new_column(roster);
}

Roster *roster_new(const Pair *pair)
{
    g_autoptr(StringTable) names = string_table_new();
    Roster *roster = g_new(Roster, 1);
    const Bench *benches = roster->benches;
    double common = 0;

    *roster = (Roster){pair, arena_new(), sides_basis(pair->sides)};
    assign_seats(roster, SIDE_BASE, names);
    assign_seats(roster, SIDE_NEW, names);
    fill_bench(roster, SIDE_BASE);
    fill_bench(roster, SIDE_NEW);
    for (size_t seat = 0; seat < roster->seat_count; seat++) {
        common += benches[SIDE_BASE].even[seat] > 0 && benches[SIDE_NEW].even[seat] > 0;
    }
    double larger = (double)MAX(benches[SIDE_BASE].size, benches[SIDE_NEW].size);
    roster->is_paired = common > 1 && common >= PAIRED_OVERLAP_MIN * larger;
    return roster;
}

void roster_free(Roster *roster)
{
    arena_free(roster->arena);
    g_free(roster);
}

size_t roster_size(const Roster *roster, Side side)
{
    return roster->benches[side].size;
}

bool roster_is_paired(const Roster *roster)
{
    return roster->is_paired;
}

// How much more of the amount in hand a host has than is its due.
static double residual(const Bench *bench, size_t seat, bool by_load)
{
    return bench->row_samples > 0 ? bench->row[seat] - (by_load ? bench->load : bench->even)[seat]
                                  : 0;
}

static double sampling_variance(const Bench *bench)
{
    return bench->row_samples > 0 ? 1 / bench->row_samples : 0;
}

// The hosts' squared relative deviations, summed, less what sampling noise explains.
static double excess_squares(double residual_squares, double noise, double hosts)
{
    return hosts * hosts * fmax(residual_squares - noise * (1 - 1 / hosts), 0);
}

static Spread moderate(double squares, double freedom, double factor)
{
    double variance = (squares + PRIOR_FREEDOM * PRIOR_VARIANCE) / (freedom + PRIOR_FREEDOM);

    return (Spread){variance * factor, freedom + PRIOR_FREEDOM};
}

// An amount that only some of the hosts have is known only as well as those can tell.
static Spread paired_spread(const Roster *roster, bool by_load, double damping)
{
    const Bench *base = &roster->benches[SIDE_BASE];
    const Bench *next = &roster->benches[SIDE_NEW];
    double squares = 0;
    double sum = 0;
    double concentration = 0;

    for (size_t seat = 0; seat < roster->seat_count; seat++) {
        double shift = residual(next, seat, by_load) - residual(base, seat, by_load);
        double part = base->row[seat] + next->row[seat];
        squares += shift * shift;
        sum += part;
        concentration += part * part;
    }
    double hosts = sum * sum / concentration;
    double noise = sampling_variance(base) + sampling_variance(next);
    return moderate(excess_squares(squares, noise, hosts) / damping, hosts - 1, 1 / hosts);
}

// The sides are taken to vary alike, so one host can be judged by the spread of many.
static Spread pooled_spread(const Roster *roster, bool by_load, double damping)
{
    double excess = 0;
    double freedom = 0;
    double factor = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Bench *bench = &roster->benches[side];
        double hosts = (double)MAX(bench->size, 1);
        double squares = 0;
        for (size_t seat = 0; seat < roster->seat_count; seat++) {
            squares += residual(bench, seat, by_load) * residual(bench, seat, by_load);
        }
        excess += excess_squares(squares, sampling_variance(bench), hosts);
        freedom += bench->row_samples > 0 ? hosts - 1 : 0;
        factor += 1 / hosts;
    }
    return moderate(excess / damping, freedom, factor);
}

static Sampled sum_parts(const Roster *roster, const Bench *bench, const Part *parts,
                         uint64_t *samples)
{
    double value = 0;

    for (const Part *part = parts; part != NULL; part = part->next) {
        value += value_of(roster, bench, part->amount);
        *samples += part->amount->samples;
    }
    bool is_dealt_whole = parts != NULL && parts->next == NULL && bench->row_samples > 0;
    double count = is_dealt_whole ? bench->row_samples : (double)MAX(*samples, 1);
    double grain = value / count;
    return (Sampled){value, count >= GRAIN_SAMPLES_MIN ? grain : fmax(grain, bench->grain)};
}

static bool has_shares(const Part *parts)
{
    while (parts != NULL && parts->shares == NULL) {
        parts = parts->next;
    }
    return parts != NULL;
}

static void measure_spread(const Roster *roster, Measurement *measurement)
{
    const Bench *benches = roster->benches;
    bool is_known = true;
    double part = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        double total = value_of(roster, &benches[side], roster->pair->profiles[side]->total);
        is_known &= benches[side].row_samples > 0 || measurement->sides[side].value == 0;
        part += measurement->sides[side].value / total / SIDE_COUNT;
    }
    __auto_type spread = roster->is_paired && is_known ? paired_spread : pooled_spread;
    measurement->absolute = spread(roster, false, 1);
    // A large row is much of the total that it is held against, which hides some of its spread.
    measurement->relative = spread(roster, true, pow(1 - fmin(part, 0.9), 2));
}

Measurement roster_measure(Roster *roster, const Part *const parts[SIDE_COUNT])
{
    Bench *benches = roster->benches;
    bool is_split = has_shares(parts[SIDE_BASE]) || has_shares(parts[SIDE_NEW]);
    Measurement measurement = {0};

    for (Side side = 0; side < SIDE_COUNT; side++) {
        benches[side].row_samples = 0;
        if (is_split) {
            deal(roster, &benches[side], parts[side]);
        }
        measurement.sides[side] =
            sum_parts(roster, &benches[side], parts[side], &measurement.samples[side]);
    }
    if (benches[SIDE_BASE].size <= 1 && benches[SIDE_NEW].size <= 1) {
        measurement.has_spread = true;
    } else if (benches[SIDE_BASE].row_samples + benches[SIDE_NEW].row_samples > 0) {
        measurement.has_spread = true;
        measure_spread(roster, &measurement);
    }
    return measurement;
}
