#include "query/compare/sides.h"

#include <string.h>

#include "cli/text/meaning.h"
#include "model/sort_key.h"

bool sides_pair(const Sides *sides, const Pfleet__Profile *profile, Pair *pair)
{
    const Pfleet__Reply *base = sides->answers[SIDE_BASE].reply;
    bool takes_any = sides->events_differ && profile == sides->answers[SIDE_NEW].reply->profiles[0];

    for (size_t i = 0; i < base->n_profiles; i++) {
        const Pfleet__Profile *other = base->profiles[i];
        if ((takes_any || profiles_measure_alike(other, profile)) &&
            strcmp(other->unit, profile->unit) == 0) {
            *pair = (Pair){sides, {other, profile}};
            return true;
        }
    }
    return false;
}

const Pfleet__Profile *pair_table(const Pair *pair, SideTable table, Side side)
{
    const Pfleet__Reply *reply = pair->sides->tables[table][side];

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

bool key_describes_host(const char *key)
{
    SortKey parsed;

    return sort_key_parse(key, &parsed, NULL) && parsed.scope == SCOPE_BATCH;
}

// Hosts are compared by their own time, which a profile's total rate does not go by.
static double sum_of_host_rates(const Pfleet__Profile *profile)
{
    double sum = 0;

    for (size_t i = 0; i < profile->shares->n_host; i++) {
        sum += profile->shares->rate[i];
    }
    return sum;
}

static bool lacks_duration(const Sides *sides)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Pfleet__Reply *reply = sides->answers[side].reply;
        for (size_t i = 0; i < reply->n_profiles; i++) {
            if (!(sum_of_host_rates(reply->profiles[i]) > 0)) {
                return true;
            }
        }
    }
    return false;
}

static bool are_commands(const Sides *sides)
{
    return sides->answers[SIDE_BASE].reply->of_command &&
           sides->answers[SIDE_NEW].reply->of_command;
}

Basis sides_basis(const Sides *sides)
{
    return are_commands(sides) || lacks_duration(sides) ? BASIS_TOTAL : BASIS_RATE;
}

const char *sides_describe_basis(const Sides *sides)
{
    return are_commands(sides)     ? "totals of two recordings of a command"
           : lacks_duration(sides) ? "totals per host, as the data has no duration"
                                   : "per host and second";
}

static void add_sampled_hosts(GHashTable *names, const Pair *pair, Side side)
{
    const Pfleet__Shares *shares = pair->profiles[side]->shares;

    for (size_t i = 0; i < shares->n_host; i++) {
        g_hash_table_add(names, pair->sides->answers[side].reply->hosts[shares->host[i]]);
    }
}

// Those with samples, and those that have none although they do on the other side.
static size_t count_hosts(const Pair *pair, Side side)
{
    const Pfleet__Reply *reply = pair->sides->answers[side].reply;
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

// A tree has one scale. If it were by all hosts, the box of each would grow when another fell
// silent.
static bool is_summed_over_hosts(const Pair *pair)
{
    const Pfleet__Reply *reply = pair->sides->answers[SIDE_NEW].reply;
    bool divides_hosts = false;

    for (size_t i = 0; i < reply->n_keys; i++) {
        divides_hosts |= key_describes_host(reply->keys[i]);
    }
    return divides_hosts && pair->profiles[SIDE_NEW]->n_rows == 0 && !pair->sides->selects_apart;
}

bool pair_is_per_host(const Pair *pair)
{
    if (is_summed_over_hosts(pair)) {
        return false;
    }
    return sides_basis(pair->sides) == BASIS_RATE ||
           MAX(count_hosts(pair, SIDE_BASE), count_hosts(pair, SIDE_NEW)) > 1;
}

double pair_scale(const Pair *pair, Side side)
{
    const Pfleet__Profile *profile = pair->profiles[side];
    double hosts = is_summed_over_hosts(pair) ? 1 : (double)MAX(count_hosts(pair, side), 1);

    if (sides_basis(pair->sides) == BASIS_TOTAL) {
        return 1 / hosts;
    }
    return sum_of_host_rates(profile) / (double)MAX(wide_value(profile->total->weight), 1) / hosts;
}

Short pair_unit(const Pair *pair, double *factor)
{
    const char *unit = pair->profiles[SIDE_NEW]->unit;
    bool is_rate = sides_basis(pair->sides) == BASIS_RATE;
    bool is_cores = is_rate && cores_of(unit, 1) > 0;

    *factor = is_cores ? cores_of(unit, 1) : 1;
    return is_cores ? short_printf("%s", load_name(pair->profiles[SIDE_NEW]->event))
                    : short_printf(is_rate ? "%s/s" : "%s", unit);
}
