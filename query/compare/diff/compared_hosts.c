#include "query/compare/diff/compared_hosts.h"

#include <string.h>

// The sides are paired if this part of the larger one is on both.
#define PAIRED_OVERLAP_MIN 0.8

// It is SIZE_MAX for a host that is on neither side.
static size_t index_of(const ComparedHosts *hosts, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(hosts->numbers, name)) - 1;
}

void compared_hosts_add(const ComparedHosts *hosts, Side side, char *const *names,
                        const Pfleet__Shares *shares, HostSum *sum)
{
    for (size_t i = 0; shares != NULL && i < shares->n_host; i++) {
        size_t host = index_of(hosts, names[shares->host[i]]);
        if (host < hosts->count) {
            double value = shares->weight[i] * hosts->sides[side].factors[host];
            sum->values[host] += value;
            sum->sum += value;
            // A Poisson count of n has a relative variance of 1/n.
            sum->variance += value * value / (double)MAX(shares->samples[i], 1);
        }
    }
}

HostSplit compared_hosts_split(const ComparedHosts *hosts, const HostSum *sum)
{
    for (size_t host = 0; sum->sum > 0 && host < hosts->count; host++) {
        sum->values[host] /= sum->sum;
    }
    return (HostSplit){sum->values, sum->sum > 0 ? sum->sum * sum->sum / sum->variance : 0};
}

static double *new_column(const ComparedHosts *hosts)
{
    size_t size = MAX(hosts->count, 1) * sizeof(double);

    return memset(arena_alloc(hosts->arena, size), 0, size);
}

static size_t share_count(const HostTotals *totals)
{
    return totals->totals != NULL ? totals->totals->n_host : 0;
}

static char *host_name(const HostTotals *totals, size_t share)
{
    return totals->names[totals->totals->host[share]];
}

static void number_hosts(ComparedHosts *hosts, const HostTotals *totals)
{
    for (size_t i = 0; i < share_count(totals); i++) {
        if (!g_hash_table_contains(hosts->numbers, host_name(totals, i))) {
            g_hash_table_insert(hosts->numbers, host_name(totals, i),
                                GSIZE_TO_POINTER(++hosts->count));
        }
    }
}

// Takes over a column that is above 0 for the members.
static ComparedHostSet make_set(const ComparedHosts *hosts, double *members)
{
    ComparedHostSet set = {.equal_parts = members};

    for (size_t host = 0; host < hosts->count; host++) {
        set.size += members[host] > 0;
    }
    for (size_t host = 0; host < hosts->count; host++) {
        members[host] = members[host] > 0 ? 1.0 / (double)set.size : 0;
    }
    return set;
}

// A side has the hosts with samples. It also has those that reported none here but have some on the
// other side, because a host that went idle is a real change.
static ComparedHostSet find_members(const ComparedHosts *hosts, const HostTotals *own,
                                    const HostTotals *other)
{
    double *members = new_column(hosts);

    for (size_t i = 0; i < share_count(own); i++) {
        members[index_of(hosts, host_name(own, i))] = 1;
    }
    for (size_t i = 0; i < share_count(other) && !hosts->pair->sides->selects_apart; i++) {
        members[index_of(hosts, host_name(other, i))] +=
            g_hash_table_contains(own->idle, host_name(other, i));
    }
    return make_set(hosts, members);
}

static void find_loads(ComparedHosts *hosts, Side side, const HostTotals *totals, bool are_rates)
{
    ComparedSide *own = &hosts->sides[side];
    HostSum sum = {.values = new_column(hosts)};
    double weight = 0;

    own->factors = new_column(hosts);
    own->scratch = new_column(hosts);
    for (size_t i = 0; i < share_count(totals); i++) {
        double seconds = are_rates ? shares_seconds(totals->totals, i) : 1;
        own->factors[index_of(hosts, host_name(totals, i))] = seconds > 0 ? 1 / seconds : 0;
        own->seconds = own->seconds ?: seconds;
        own->samples += totals->totals->samples[i];
        weight += totals->totals->weight[i];
    }
    compared_hosts_add(hosts, side, totals->names, totals->totals, &sum);
    own->load = compared_hosts_split(hosts, &sum);
    own->total = sum.sum;
    own->mean_factor = weight > 0 ? sum.sum / weight : 0;
}

static ComparedHostSet intersect(const ComparedHosts *hosts, ComparedHostSet first,
                                 ComparedHostSet second)
{
    double *members = new_column(hosts);

    for (size_t host = 0; host < hosts->count; host++) {
        members[host] = first.equal_parts[host] * second.equal_parts[host];
    }
    return make_set(hosts, members);
}

size_t compared_hosts_larger_side(const ComparedHosts *hosts)
{
    return MAX(hosts->sides[SIDE_BASE].hosts.size, hosts->sides[SIDE_NEW].hosts.size);
}

ComparedHosts *compared_hosts_new(const EventPair *pair, const HostTotals totals[SIDE_COUNT],
                                  const GPtrArray *matches)
{
    ComparedHosts *hosts = g_new(ComparedHosts, 1);
    ComparedSide *sides = hosts->sides;
    bool are_rates = event_pair_has_rates(pair);

    *hosts = (ComparedHosts){pair, arena_new(), g_hash_table_new(g_str_hash, g_str_equal)};
    number_hosts(hosts, &totals[SIDE_BASE]);
    number_hosts(hosts, &totals[SIDE_NEW]);
    find_loads(hosts, SIDE_BASE, &totals[SIDE_BASE], are_rates);
    find_loads(hosts, SIDE_NEW, &totals[SIDE_NEW], are_rates);
    ComparedHostSet base = find_members(hosts, &totals[SIDE_BASE], &totals[SIDE_NEW]);
    ComparedHostSet next = find_members(hosts, &totals[SIDE_NEW], &totals[SIDE_BASE]);
    sides[SIDE_BASE].hosts = base;
    sides[SIDE_NEW].hosts = next;
    hosts->common = intersect(hosts, base, next);

    size_t larger = compared_hosts_larger_side(hosts);
    hosts->is_paired =
        hosts->common.size > 1 && (double)hosts->common.size >= PAIRED_OVERLAP_MIN * (double)larger;
    if (larger == 1 && are_rates) {
        hosts->drift =
            drift_new(matches, (double[]){sides[SIDE_BASE].seconds, sides[SIDE_NEW].seconds});
    }
    return hosts;
}

void compared_hosts_free(ComparedHosts *hosts)
{
    g_clear_pointer(&hosts->drift, drift_free);
    g_hash_table_unref(hosts->numbers);
    arena_free(hosts->arena);
    g_free(hosts);
}

Pfleet__Noise compared_hosts_noise(const ComparedHosts *hosts)
{
    if (hosts->drift != NULL) {
        return drift_is_measured(hosts->drift) ? PFLEET__NOISE__MEASURED_DRIFT
                                               : PFLEET__NOISE__ASSUMED_DRIFT;
    }
    if (hosts->is_paired) {
        return PFLEET__NOISE__PAIRED_HOSTS;
    }
    return compared_hosts_larger_side(hosts) > 1 ? PFLEET__NOISE__HOST_SPREAD
                                                 : PFLEET__NOISE__SAMPLING_ONLY;
}
