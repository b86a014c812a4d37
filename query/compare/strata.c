#include "query/compare/strata.h"

#include <string.h>

static HostTotals all_hosts(const Pair *pair, Side side)
{
    const Pfleet__Reply *reply = pair->sides->answers[side].reply;
    HostTotals hosts = {reply->hosts, pair->profiles[side]->shares,
                        g_hash_table_new(g_str_hash, g_str_equal)};

    for (size_t i = 0; i < reply->n_hosts; i++) {
        g_hash_table_add(hosts.idle, reply->hosts[i]);
    }
    for (size_t i = 0; i < hosts.totals->n_host; i++) {
        g_hash_table_remove(hosts.idle, reply->hosts[hosts.totals->host[i]]);
    }
    return hosts;
}

static Stratum *stratum_new(void)
{
    return g_memdup2(&(Stratum){.matches = g_ptr_array_new()}, sizeof(Stratum));
}

Stratum *stratum_of_all(const Pair *pair, GArray *matches)
{
    HostTotals hosts[] = {all_hosts(pair, SIDE_BASE), all_hosts(pair, SIDE_NEW)};
    Stratum *stratum = stratum_new();

    for (size_t i = 0; i < matches->len; i++) {
        g_ptr_array_add(stratum->matches, &g_array_index(matches, Match, i));
    }
    stratum->roster = roster_new(pair, hosts, stratum->matches);
    g_hash_table_unref(hosts[SIDE_BASE].idle);
    g_hash_table_unref(hosts[SIDE_NEW].idle);
    return stratum;
}

void stratum_free(Stratum *stratum)
{
    roster_free(stratum->roster);
    g_ptr_array_unref(stratum->matches);
    g_free(stratum);
}

// Joins the cells whose keys describe a host. `is_wanted` says which those are; NULL means all.
static char *stratum_name(char *const *cells, size_t count, const bool *is_wanted)
{
    GString *name = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        if (is_wanted == NULL || is_wanted[i]) {
            g_string_append_printf(name, "%zu:%s", strlen(cells[i]), cells[i]);
        }
    }
    return g_string_free(name, false);
}

// The shares of each stratum's total, by its name.
static GHashTable *index_totals(const Pair *pair, Side side)
{
    const Pfleet__Profile *table = pair_table(pair, TABLE_STRATA, side);
    GHashTable *totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < table->n_rows; i++) {
        const Pfleet__Row *row = table->rows[i];
        g_hash_table_insert(totals, stratum_name(row->cells, row->n_cells, NULL), row->shares);
    }
    return totals;
}

// Adds strata that have no roster yet, and gives their names in the same order.
static GPtrArray *divide_matches(const Pfleet__Reply *reply, GArray *matches, GPtrArray *strata)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *is_wanted = g_new(bool, reply->n_keys);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < reply->n_keys; i++) {
        is_wanted[i] = key_describes_host(reply->keys[i]);
    }
    for (size_t i = 0; i < matches->len; i++) {
        Match *match = &g_array_index(matches, Match, i);
        g_autofree char *name = stratum_name(match->cells, reply->n_keys, is_wanted);
        Stratum *stratum = g_hash_table_lookup(by_name, name);
        if (stratum == NULL) {
            stratum = stratum_new();
            g_hash_table_insert(by_name, name, stratum);
            g_ptr_array_add(strata, stratum);
            g_ptr_array_add(names, g_steal_pointer(&name));
        }
        g_ptr_array_add(stratum->matches, match);
    }
    return names;
}

static void add_rosters(const Pair *pair, GPtrArray *strata, const GPtrArray *names)
{
    HostTotals hosts[] = {all_hosts(pair, SIDE_BASE), all_hosts(pair, SIDE_NEW)};
    GHashTable *totals[] = {index_totals(pair, SIDE_BASE), index_totals(pair, SIDE_NEW)};

    for (size_t i = 0; i < strata->len; i++) {
        Stratum *stratum = strata->pdata[i];
        for (Side side = 0; side < SIDE_COUNT; side++) {
            hosts[side].names = pair->sides->tables[TABLE_STRATA][side]->hosts;
            hosts[side].totals = g_hash_table_lookup(totals[side], names->pdata[i]);
        }
        stratum->roster = roster_new(pair, hosts, stratum->matches);
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_hash_table_unref(totals[side]);
        g_hash_table_unref(hosts[side].idle);
    }
}

GPtrArray *strata_find(const Pair *pair, GArray *matches)
{
    GPtrArray *strata = g_ptr_array_new_with_free_func((GDestroyNotify)stratum_free);

    if (pair_table(pair, TABLE_STRATA, SIDE_BASE) == NULL ||
        pair_table(pair, TABLE_STRATA, SIDE_NEW) == NULL) {
        g_ptr_array_add(strata, stratum_of_all(pair, matches));
        return strata;
    }
    g_autoptr(GPtrArray) names =
        divide_matches(pair->sides->answers[SIDE_NEW].reply, matches, strata);
    add_rosters(pair, strata, names);
    return strata;
}
