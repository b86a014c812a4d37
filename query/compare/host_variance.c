#include "query/compare/host_variance.h"

#include <math.h>
#include <string.h>

// A few hosts that happen to agree prove little, so what they show is blended with this guess: that
// hosts differ by 10%, held as firmly as if five of them had shown it.
#define PRIOR_VARIANCE (0.1 * 0.1)
#define PRIOR_FREEDOM 4.0

#define PAIRED_OVERLAP_MIN 0.8

// With fewer samples, a row's own grain says less than the total's.
#define GRAIN_SAMPLES_MIN 30

// Hosts that would be expected to have so many samples of a row, and have none, do not run it.
#define ABSENCE_SAMPLES_MIN 5

// Some of the hosts.
typedef struct {
    size_t size;
    double *even; // by seat: 1 / size for these hosts, 0 for the others
} HostSet;

// One side. Arrays are by seat: a host has the same one on both sides.
typedef struct {
    HostSet hosts;
    double *factors;    // what takes each host's weights to the basis
    double mean_factor; // the same for a weight that is not split by host
    double seconds;     // that the first host covered
    double *load;       // each host's part of the total
    double total;       // in the basis, summed over the hosts
    double total_samples;
    uint64_t sample_count; // of the total

    // These are of the amount in hand.
    const HostSet *divisor; // the hosts that it is averaged over
    double *row;            // each host's part of it
    double row_samples;     // how many of equal weight would be as noisy; 0 if `row` is not known
} Bench;

struct Roster {
    const Pair *pair;
    Arena *arena;
    GHashTable *seats; // by a host's name, from 1
    size_t seat_count;
    HostSet common; // the hosts of both sides
    bool is_paired;
    Drift *drift; // if each side is the rate of one host
    Bench benches[SIDE_COUNT];
};

// A sum of hosts' values.
typedef struct {
    double sum;
    double noise; // its variance from sampling
} Tally;

static size_t seat_of(const Roster *roster, const char *host)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(roster->seats, host)) - 1;
}

static void add_shares(const Roster *roster, Bench *bench, char *const *names,
                       const Pfleet__Shares *shares, Tally *tally)
{
    for (size_t i = 0; shares != NULL && i < shares->n_host; i++) {
        size_t seat = seat_of(roster, names[shares->host[i]]);
        if (seat < roster->seat_count) {
            double value = shares->weight[i] * bench->factors[seat];
            bench->row[seat] += value;
            tally->sum += value;
            tally->noise += value * value / (double)MAX(shares->samples[i], 1);
        }
    }
}

// Turns the hosts' values in the bench's row into parts of their sum.
static void finish_row(const Roster *roster, Bench *bench, Tally tally)
{
    for (size_t seat = 0; tally.sum > 0 && seat < roster->seat_count; seat++) {
        bench->row[seat] /= tally.sum;
    }
    bench->row_samples = tally.sum > 0 ? tally.sum * tally.sum / tally.noise : 0;
}

static double *new_column(const Roster *roster)
{
    size_t size = MAX(roster->seat_count, 1) * sizeof(double);

    return memset(arena_alloc(roster->arena, size), 0, size);
}

static size_t share_count(const HostTotals *hosts)
{
    return hosts->totals != NULL ? hosts->totals->n_host : 0;
}

static char *host_name(const HostTotals *hosts, size_t index)
{
    return hosts->names[hosts->totals->host[index]];
}

static void assign_seats(Roster *roster, const HostTotals *hosts)
{
    for (size_t i = 0; i < share_count(hosts); i++) {
        if (!g_hash_table_contains(roster->seats, host_name(hosts, i))) {
            g_hash_table_insert(roster->seats, host_name(hosts, i),
                                GSIZE_TO_POINTER(++roster->seat_count));
        }
    }
}

// Takes a column in which the members are not 0.
static HostSet make_set(const Roster *roster, double *members)
{
    HostSet set = {.even = members};

    for (size_t seat = 0; seat < roster->seat_count; seat++) {
        set.size += members[seat] > 0;
    }
    for (size_t seat = 0; seat < roster->seat_count; seat++) {
        members[seat] = members[seat] > 0 ? 1.0 / (double)set.size : 0;
    }
    return set;
}

// Those with samples, and those that have none although they do on the other side.
static HostSet find_hosts(const Roster *roster, const HostTotals *own, const HostTotals *other)
{
    double *members = new_column(roster);

    for (size_t i = 0; i < share_count(own); i++) {
        members[seat_of(roster, host_name(own, i))] = 1;
    }
    for (size_t i = 0; i < share_count(other) && !roster->pair->sides->selects_apart; i++) {
        members[seat_of(roster, host_name(other, i))] +=
            g_hash_table_contains(own->idle, host_name(other, i));
    }
    return make_set(roster, members);
}

static void fill_bench(const Roster *roster, Bench *bench, const HostTotals *hosts, Basis basis)
{
    Tally tally = {0};
    double weight = 0;

    bench->factors = new_column(roster);
    for (size_t i = 0; i < share_count(hosts); i++) {
        double seconds = basis == BASIS_RATE ? shares_seconds(hosts->totals, i) : 1;
        bench->factors[seat_of(roster, host_name(hosts, i))] = seconds > 0 ? 1 / seconds : 0;
        bench->seconds = bench->seconds ?: seconds;
        bench->sample_count += hosts->totals->samples[i];
        weight += hosts->totals->weight[i];
    }
    bench->row = bench->load = new_column(roster);
    add_shares(roster, bench, hosts->names, hosts->totals, &tally);
    finish_row(roster, bench, tally);
    bench->total = tally.sum;
    bench->total_samples = bench->row_samples;
    bench->mean_factor = weight > 0 ? tally.sum / weight : 0;
    bench->row = new_column(roster);
}

static HostSet intersect(const Roster *roster, HostSet first, HostSet second)
{
    double *members = new_column(roster);

    for (size_t seat = 0; seat < roster->seat_count; seat++) {
        members[seat] = first.even[seat] * second.even[seat];
    }
    return make_set(roster, members);
}

static size_t larger_size(const Roster *roster)
{
    return MAX(roster->benches[SIDE_BASE].hosts.size, roster->benches[SIDE_NEW].hosts.size);
}

Roster *roster_new(const Pair *pair, const HostTotals hosts[SIDE_COUNT], const GPtrArray *matches)
{
    Roster *roster = g_new(Roster, 1);
    Bench *benches = roster->benches;
    Basis basis = sides_basis(pair->sides);

    *roster = (Roster){pair, arena_new(), g_hash_table_new(g_str_hash, g_str_equal)};
    assign_seats(roster, &hosts[SIDE_BASE]);
    assign_seats(roster, &hosts[SIDE_NEW]);
    fill_bench(roster, &benches[SIDE_BASE], &hosts[SIDE_BASE], basis);
    fill_bench(roster, &benches[SIDE_NEW], &hosts[SIDE_NEW], basis);
    HostSet base = find_hosts(roster, &hosts[SIDE_BASE], &hosts[SIDE_NEW]);
    HostSet next = find_hosts(roster, &hosts[SIDE_NEW], &hosts[SIDE_BASE]);
    benches[SIDE_BASE].hosts = base;
    benches[SIDE_NEW].hosts = next;
    roster->common = intersect(roster, base, next);
    roster->is_paired =
        roster->common.size > 1 &&
        (double)roster->common.size >= PAIRED_OVERLAP_MIN * (double)larger_size(roster);
    if (larger_size(roster) == 1 && basis == BASIS_RATE) {
        roster->drift =
            drift_new(matches, (double[]){benches[SIDE_BASE].seconds, benches[SIDE_NEW].seconds});
    }
    return roster;
}

void roster_free(Roster *roster)
{
    g_clear_pointer(&roster->drift, drift_free);
    g_hash_table_unref(roster->seats);
    arena_free(roster->arena);
    g_free(roster);
}

Noise roster_noise(const Roster *roster)
{
    if (roster->drift != NULL) {
        return drift_is_measured(roster->drift) ? NOISE_DRIFT : NOISE_GUESSED_DRIFT;
    }
    return roster->is_paired         ? NOISE_PAIRED_HOSTS
           : larger_size(roster) > 1 ? NOISE_HOSTS
                                     : NOISE_SAMPLING;
}

// How much more of the amount in hand a host has than is its due.
static double residual(const Bench *bench, size_t seat, bool by_load)
{
    const double *due = by_load ? bench->load : bench->divisor->even;

    return bench->row_samples > 0 ? bench->row[seat] - due[seat] : 0;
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
        double hosts = (double)MAX(bench->divisor->size, 1);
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

static void measure_spread(const Roster *roster, Measurement *measurement, const Match *match)
{
    const Bench *benches = roster->benches;
    bool is_known = true;
    double part = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        double sum = measurement->sides[side].value * (double)measurement->host_counts[side];
        is_known &= benches[side].row_samples > 0 || sum == 0;
        part += sum > 0 ? sum / benches[side].total / SIDE_COUNT : 0;
    }
    // A large row is much of the total that it is held against, which hides some of its spread.
    double damping = pow(1 - fmin(part, 0.9), 2);
    if (roster->drift != NULL) {
        measurement->absolute = drift_absolute(roster->drift, match);
        measurement->relative = drift_relative(roster->drift, match);
        measurement->relative.variance /= damping;
        return;
    }
    __auto_type spread = roster->is_paired && is_known ? paired_spread : pooled_spread;
    measurement->absolute = spread(roster, false, 1);
    measurement->relative = spread(roster, true, damping);
}

// One side of an amount, summed over the hosts.
typedef struct {
    double sum;
    uint64_t samples;
    double effective_samples;
} SideSum;

// Makes the total the amount in hand.
static SideSum take_total(const Roster *roster, Bench *bench)
{
    memcpy(bench->row, bench->load, roster->seat_count * sizeof *bench->row);
    bench->row_samples = bench->total_samples;
    return (SideSum){bench->total, bench->sample_count, MAX(bench->total_samples, 1)};
}

// Makes a row the amount in hand.
static SideSum take_row(Roster *roster, Side side, const Match *match, bool is_split)
{
    char *const *names = roster->pair->sides->answers[side].reply->hosts;
    Bench *bench = &roster->benches[side];
    const Part *parts = match->parts[side];
    SideSum result = {0};
    Tally tally = {0};

    memset(bench->row, 0, is_split ? roster->seat_count * sizeof *bench->row : 0);
    for (const Part *part = parts; part != NULL; part = part->next) {
        double before = tally.sum;
        add_shares(roster, bench, names, part->row->shares, &tally);
        // The shares are of the amount that ranks the row, which may not be the one in use.
        bool has_own_shares = part->row->shares != NULL && part->amount == part->row->children;
        result.sum += has_own_shares
                          ? tally.sum - before
                          : (double)wide_value(part->amount->weight) * bench->mean_factor;
        result.samples += part->amount->samples;
    }
    finish_row(roster, bench, tally);
    bool is_whole = parts != NULL && parts->next == NULL && bench->row_samples > 0;
    result.effective_samples = is_whole ? bench->row_samples : (double)MAX(result.samples, 1);
    return result;
}

static bool has_shares(const Part *parts)
{
    while (parts != NULL && parts->row->shares == NULL) {
        parts = parts->next;
    }
    return parts != NULL;
}

// Whether the hosts that came or went do not run the row in hand, as web servers do not run a
// database. Its average would change with their number, though nothing has happened to it.
static bool is_only_on_common_hosts(const Roster *roster, const SideSum sums[SIDE_COUNT])
{
    const Bench *benches = roster->benches;
    double common = (double)roster->common.size;
    double samples = (double)MAX(sums[SIDE_BASE].samples, sums[SIDE_NEW].samples);

    if (roster->pair->sides->selects_apart || common == 0 ||
        samples / common * ((double)roster->seat_count - common) < ABSENCE_SAMPLES_MIN) {
        return false;
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (benches[side].row_samples == 0 && sums[side].sum > 0) {
            return false;
        }
        for (size_t seat = 0; benches[side].row_samples > 0 && seat < roster->seat_count; seat++) {
            if (benches[side].row[seat] > 0 && roster->common.even[seat] == 0) {
                return false;
            }
        }
    }
    return true;
}

static Sampled average(const Bench *bench, SideSum sum)
{
    double hosts = (double)MAX(bench->divisor->size, 1);
    double grain = sum.sum / hosts / sum.effective_samples;
    double total_grain = bench->total / hosts / MAX(bench->total_samples, 1);

    return (Sampled){sum.sum / hosts,
                     sum.effective_samples >= GRAIN_SAMPLES_MIN ? grain : fmax(grain, total_grain)};
}

Measurement roster_measure(Roster *roster, const Match *match)
{
    Bench *benches = roster->benches;
    bool is_split =
        match == NULL || has_shares(match->parts[SIDE_BASE]) || has_shares(match->parts[SIDE_NEW]);
    Measurement measurement = {.has_spread = is_split || larger_size(roster) == 1};
    SideSum sums[SIDE_COUNT];

    for (Side side = 0; side < SIDE_COUNT; side++) {
        sums[side] = match != NULL ? take_row(roster, side, match, is_split)
                                   : take_total(roster, &benches[side]);
    }
    bool is_common = match != NULL && is_only_on_common_hosts(roster, sums);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        benches[side].divisor = is_common ? &roster->common : &benches[side].hosts;
        measurement.sides[side] = average(&benches[side], sums[side]);
        measurement.samples[side] = sums[side].samples;
        measurement.host_counts[side] = benches[side].divisor->size;
        measurement.has_spread &= benches[side].divisor->size > 0;
    }
    // A host that was idle throughout a side has no samples by which to tell their weight.
    for (Side side = 0; side < SIDE_COUNT; side++) {
        measurement.sides[side].grain =
            measurement.sides[side].grain ?: measurement.sides[SIDE_COUNT - 1 - side].grain;
    }
    if (measurement.has_spread && roster_noise(roster) != NOISE_SAMPLING) {
        measure_spread(roster, &measurement, match);
    }
    return measurement;
}
