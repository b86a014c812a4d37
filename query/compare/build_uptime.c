#include "query/compare/build_uptime.h"

#include <string.h>

#include "query/compare/sides.h"

enum {
    CELL_HOST,
    CELL_TIME,
};

// The buckets in which one host has samples.
typedef struct {
    const Pfleet__Row *first;
    const Pfleet__Row *last;
    size_t count;
    double weight;
    double seconds;
} Tenure;

static double weight_of(const Pfleet__Row *row)
{
    return (double)wide_value(row->self->weight);
}

static double seconds_of(const Pfleet__Row *row)
{
    return weight_of(row) / row->self->rate;
}

static void add_bucket(GHashTable *tenures, const Pfleet__Row *row)
{
    Tenure *tenure = g_hash_table_lookup(tenures, row->cells[CELL_HOST]);

    if (tenure == NULL) {
        tenure = g_memdup2(&(Tenure){row, row}, sizeof *tenure);
        g_hash_table_insert(tenures, row->cells[CELL_HOST], tenure);
    }
    if (strcmp(row->cells[CELL_TIME], tenure->first->cells[CELL_TIME]) < 0) {
        tenure->first = row;
    }
    if (strcmp(row->cells[CELL_TIME], tenure->last->cells[CELL_TIME]) > 0) {
        tenure->last = row;
    }
    tenure->count++;
    tenure->weight += weight_of(row);
    tenure->seconds += seconds_of(row);
}

// It may have run for any part of its first and last buckets, so they count by their weight.
static double tenure_seconds(const Tenure *tenure)
{
    if (tenure->count <= 2) {
        return tenure->seconds;
    }
    double inner_weight = tenure->weight - weight_of(tenure->first) - weight_of(tenure->last);
    double inner_seconds = tenure->seconds - seconds_of(tenure->first) - seconds_of(tenure->last);
    return MIN(tenure->seconds, inner_seconds * tenure->weight / inner_weight);
}

static void correct_shares(Pfleet__Shares *shares, char *const *hosts, GHashTable *tenures)
{
    for (size_t i = 0; shares != NULL && i < shares->n_host; i++) {
        const Tenure *tenure = g_hash_table_lookup(tenures, hosts[shares->host[i]]);
        // A bucket's time is that of all hosts, which may be more than this one covered.
        if (tenure != NULL && tenure_seconds(tenure) < shares_seconds(shares, i)) {
            shares->rate[i] = shares->weight[i] / tenure_seconds(tenure);
        }
    }
}

void tenure_correct_rates(Pfleet__Reply *reply, const Pfleet__Profile *timeline)
{
    g_autoptr(GHashTable) tenures = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    for (size_t i = 0; i < timeline->n_rows; i++) {
        if (timeline->rows[i]->n_cells > CELL_TIME && timeline->rows[i]->self->rate > 0) {
            add_bucket(tenures, timeline->rows[i]);
        }
    }
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        correct_shares(profile->shares, reply->hosts, tenures);
        for (size_t j = 0; j < profile->n_rows; j++) {
            correct_shares(profile->rows[j]->shares, reply->hosts, tenures);
        }
    }
}
