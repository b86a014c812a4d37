#include "query/compare/diff/host_subsets.h"

#include <string.h>

static HostTotals all_hosts(const EventPair *pair, Side side)
{
    const Pfleet__Reply *reply = pair->sides->replies[side];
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

static HostSubset *subset_new(void)
{
    return g_memdup2(&(HostSubset){.matches = g_ptr_array_new()}, sizeof(HostSubset));
}

HostSubset *host_subset_of_all(const EventPair *pair, GArray *matches)
{
    HostTotals hosts[] = {all_hosts(pair, SIDE_BASE), all_hosts(pair, SIDE_NEW)};
    HostSubset *subset = subset_new();

    for (size_t i = 0; i < matches->len; i++) {
        g_ptr_array_add(subset->matches, &g_array_index(matches, RowMatch, i));
    }
    subset->hosts = compared_hosts_new(pair, hosts, subset->matches);
    g_hash_table_unref(hosts[SIDE_BASE].idle);
    g_hash_table_unref(hosts[SIDE_NEW].idle);
    return subset;
}

void host_subset_free(HostSubset *subset)
{
    compared_hosts_free(subset->hosts);
    g_ptr_array_unref(subset->matches);
    g_free(subset);
}

// Joins the cells whose keys describe a host. `is_wanted` says which those are; NULL means all.
static char *subset_name(char *const *cells, size_t count, const bool *is_wanted)
{
    GString *name = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        if (is_wanted == NULL || is_wanted[i]) {
            g_string_append_printf(name, "%zu:%s", strlen(cells[i]), cells[i]);
        }
    }
    return g_string_free(name, false);
}

// The shares of each subset's total, by its name.
static GHashTable *index_totals(const EventPair *pair, Side side)
{
    const Pfleet__Profile *table = event_pair_table(pair, TABLE_HOST_SUBSETS, side);
    GHashTable *totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < table->n_rows; i++) {
        const Pfleet__Row *row = table->rows[i];
        g_hash_table_insert(totals, subset_name(row->cells, row->n_cells, NULL), row->shares);
    }
    return totals;
}

// Adds subsets whose hosts are not set yet, and gives their names in the same order.
static GPtrArray *divide_matches(const Sides *sides, GArray *matches, GPtrArray *subsets)
{
    const Pfleet__Reply *reply = sides->replies[SIDE_NEW];
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *is_wanted = g_new(bool, reply->n_keys);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < reply->n_keys; i++) {
        is_wanted[i] = sides_key_describes_host(sides, reply->keys[i]);
    }
    for (size_t i = 0; i < matches->len; i++) {
        RowMatch *match = &g_array_index(matches, RowMatch, i);
        g_autofree char *name = subset_name(match->cells, reply->n_keys, is_wanted);
        HostSubset *subset = g_hash_table_lookup(by_name, name);
        if (subset == NULL) {
            subset = subset_new();
            g_hash_table_insert(by_name, name, subset);
            g_ptr_array_add(subsets, subset);
            g_ptr_array_add(names, g_steal_pointer(&name));
        }
        g_ptr_array_add(subset->matches, match);
    }
    return names;
}

static void add_hosts(const EventPair *pair, GPtrArray *subsets, const GPtrArray *names)
{
    HostTotals hosts[] = {all_hosts(pair, SIDE_BASE), all_hosts(pair, SIDE_NEW)};
    GHashTable *totals[] = {index_totals(pair, SIDE_BASE), index_totals(pair, SIDE_NEW)};

    for (size_t i = 0; i < subsets->len; i++) {
        HostSubset *subset = subsets->pdata[i];
        for (Side side = 0; side < SIDE_COUNT; side++) {
            hosts[side].names = pair->sides->tables[side][TABLE_HOST_SUBSETS]->hosts;
            hosts[side].totals = g_hash_table_lookup(totals[side], names->pdata[i]);
        }
        subset->hosts = compared_hosts_new(pair, hosts, subset->matches);
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_hash_table_unref(totals[side]);
        g_hash_table_unref(hosts[side].idle);
    }
}

GPtrArray *host_subsets_find(const EventPair *pair, GArray *matches)
{
    GPtrArray *subsets = g_ptr_array_new_with_free_func((GDestroyNotify)host_subset_free);

    if (event_pair_table(pair, TABLE_HOST_SUBSETS, SIDE_BASE) == NULL ||
        event_pair_table(pair, TABLE_HOST_SUBSETS, SIDE_NEW) == NULL) {
        g_ptr_array_add(subsets, host_subset_of_all(pair, matches));
        return subsets;
    }
    g_autoptr(GPtrArray) names = divide_matches(pair->sides, matches, subsets);
    add_hosts(pair, subsets, names);
    return subsets;
}
