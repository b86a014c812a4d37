#include "query/compare/diff/sides.h"

#include <string.h>

#include "query/reply/diff_result.h"
#include "query/reply/meaning.h"

bool sides_find_pair(const Sides *sides, const Pfleet__Profile *profile, EventPair *pair)
{
    const Pfleet__Reply *base = sides->replies[SIDE_BASE];
    bool takes_any = sides->events_differ && profile == sides->replies[SIDE_NEW]->profiles[0];

    for (size_t i = 0; i < base->n_profiles; i++) {
        const Pfleet__Profile *other = base->profiles[i];
        if ((takes_any || profiles_measure_alike(other, profile)) &&
            strcmp(other->unit, profile->unit) == 0) {
            *pair = (EventPair){sides, {other, profile}};
            return true;
        }
    }
    return false;
}

const Pfleet__Profile *event_pair_table(const EventPair *pair, ExtraTable table, Side side)
{
    const Pfleet__Reply *reply = pair->sides->tables[side][table];

    for (size_t i = 0; reply != NULL && i < reply->n_profiles; i++) {
        if (profiles_measure_alike(reply->profiles[i], pair->profiles[side]) &&
            strcmp(reply->profiles[i]->unit, pair->profiles[side]->unit) == 0) {
            return reply->profiles[i];
        }
    }
    return NULL;
}

double shares_seconds(const Pfleet__Shares *shares, size_t index)
{
    return shares->rate[index] > 0 ? shares->weight[index] / shares->rate[index] : 0;
}

// Each host's rate is over the time that it covered. A profile's total rate is over the time that
// any host covered, so it would fall when a host joined late.
static double sum_of_host_rates(const Pfleet__Profile *profile)
{
    double sum = 0;

    for (size_t i = 0; i < profile->shares->n_host; i++) {
        sum += profile->shares->rate[i];
    }
    return sum;
}

// A gauge never has a rate. It must not cost the events beside it theirs.
static bool lacks_duration(const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        bool needs_rate = !profile->is_gauge || profile == subreply_profile_with_rates(reply);
        if (needs_rate && !(sum_of_host_rates(profile) > 0)) {
            return true;
        }
    }
    return false;
}

Pfleet__Basis sides_basis(const Sides *sides)
{
    if (sides->replies[SIDE_BASE]->of_command && sides->replies[SIDE_NEW]->of_command) {
        return PFLEET__BASIS__COMMAND_TOTALS;
    }
    return lacks_duration(sides->replies[SIDE_BASE]) || lacks_duration(sides->replies[SIDE_NEW])
               ? PFLEET__BASIS__HOST_TOTALS
               : PFLEET__BASIS__RATES;
}

bool sides_key_describes_host(const Sides *sides, const char *key)
{
    return subreply_key_scope(sides->replies[SIDE_BASE], key) == SCOPE_BATCH &&
           subreply_key_scope(sides->replies[SIDE_NEW], key) == SCOPE_BATCH;
}

bool event_pair_has_rates(const EventPair *pair)
{
    return basis_gives_rates(sides_basis(pair->sides), pair->profiles[SIDE_BASE],
                             pair->profiles[SIDE_NEW]);
}

static void add_sampled_hosts(GHashTable *names, const EventPair *pair, Side side)
{
    const Pfleet__Shares *shares = pair->profiles[side]->shares;

    for (size_t i = 0; i < shares->n_host; i++) {
        g_hash_table_add(names, pair->sides->replies[side]->hosts[shares->host[i]]);
    }
}

// Counts the hosts that have samples, and those that are idle here but have samples on the other
// side.
static size_t count_hosts(const EventPair *pair, Side side)
{
    const Pfleet__Reply *reply = pair->sides->replies[side];
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;

    add_sampled_hosts(names, pair, side);
    if (!pair->sides->selects_apart) {
        add_sampled_hosts(names, pair, side == SIDE_BASE ? SIDE_NEW : SIDE_BASE);
    }
    for (size_t i = 0; i < reply->n_hosts; i++) {
        count += g_hash_table_contains(names, reply->hosts[i]);
    }
    return count;
}

// A tree has one scale for all its nodes. If its roots divide the hosts and that scale were per
// host, the box of every host would grow when another host fell silent.
static bool is_summed_over_hosts(const EventPair *pair)
{
    const Pfleet__Reply *reply = pair->sides->replies[SIDE_NEW];
    bool divides_hosts = false;

    for (size_t i = 0; i < reply->n_keys; i++) {
        divides_hosts |= sides_key_describes_host(pair->sides, reply->keys[i]);
    }
    return divides_hosts && pair->profiles[SIDE_NEW]->n_rows == 0 && !pair->sides->selects_apart;
}

bool event_pair_is_per_host(const EventPair *pair)
{
    if (is_summed_over_hosts(pair)) {
        return false;
    }
    return event_pair_has_rates(pair) ||
           MAX(count_hosts(pair, SIDE_BASE), count_hosts(pair, SIDE_NEW)) > 1;
}

double event_pair_scale(const EventPair *pair, Side side)
{
    const Pfleet__Profile *profile = pair->profiles[side];
    double hosts = is_summed_over_hosts(pair) ? 1 : (double)MAX(count_hosts(pair, side), 1);

    if (!event_pair_has_rates(pair)) {
        return 1 / hosts;
    }
    return sum_of_host_rates(profile) / (double)MAX(wide_value(profile->total->weight), 1) / hosts;
}
