#include "query/compare/diff/build_uptime.h"

#include <string.h>

#include "query/compare/diff/sides.h"

static const char *const timeline_keys[] = {"host", "time", NULL};

enum {
    CELL_HOST,
    CELL_TIME,
};

// The buckets of time in which one host has samples of the build.
typedef struct {
    const Pfleet__Row *first;
    const Pfleet__Row *last;
    size_t count;
    double weight;
    double seconds;
} BuildUptime;

static double weight_of(const Pfleet__Row *row)
{
    return (double)wide_value(row->self->weight);
}

static double seconds_of(const Pfleet__Row *row)
{
    return weight_of(row) / row->self->rate;
}

static void add_bucket(GHashTable *uptimes, const Pfleet__Row *row)
{
    BuildUptime *uptime = g_hash_table_lookup(uptimes, row->cells[CELL_HOST]);

    if (uptime == NULL) {
        uptime = g_memdup2(&(BuildUptime){row, row}, sizeof *uptime);
        g_hash_table_insert(uptimes, row->cells[CELL_HOST], uptime);
    }
    if (strcmp(row->cells[CELL_TIME], uptime->first->cells[CELL_TIME]) < 0) {
        uptime->first = row;
    }
    if (strcmp(row->cells[CELL_TIME], uptime->last->cells[CELL_TIME]) > 0) {
        uptime->last = row;
    }
    uptime->count++;
    uptime->weight += weight_of(row);
    uptime->seconds += seconds_of(row);
}

// The build may have run for any part of its first and last buckets. The inner buckets give its
// rate, so the outer ones count for the time in which that rate would give their weight.
static double uptime_seconds(const BuildUptime *uptime)
{
    if (uptime->count <= 2) {
        return uptime->seconds;
    }
    double inner_weight = uptime->weight - weight_of(uptime->first) - weight_of(uptime->last);
    double inner_seconds = uptime->seconds - seconds_of(uptime->first) - seconds_of(uptime->last);
    return MIN(uptime->seconds, inner_seconds * uptime->weight / inner_weight);
}

static void correct_shares(Pfleet__Shares *shares, char *const *hosts, GHashTable *uptimes)
{
    for (size_t i = 0; shares != NULL && i < shares->n_host; i++) {
        const BuildUptime *uptime = g_hash_table_lookup(uptimes, hosts[shares->host[i]]);
        // A bucket's time is that of all hosts, which may be more than this one covered.
        if (uptime != NULL && uptime_seconds(uptime) < shares_seconds(shares, i)) {
            shares->rate[i] = shares->weight[i] / uptime_seconds(uptime);
        }
    }
}

static void correct_reply(Pfleet__Reply *reply, const Pfleet__Profile *timeline)
{
    g_autoptr(GHashTable) uptimes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    for (size_t i = 0; i < timeline->n_rows; i++) {
        if (timeline->rows[i]->n_cells > CELL_TIME && timeline->rows[i]->self->rate > 0) {
            add_bucket(uptimes, timeline->rows[i]);
        }
    }
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        correct_shares(profile->shares, reply->hosts, uptimes);
        for (size_t j = 0; j < profile->n_rows; j++) {
            correct_shares(profile->rows[j]->shares, reply->hosts, uptimes);
        }
    }
}

// Leaves out the focus and the selectors of functions, because the build ran even while it was in
// other functions.
static Pfleet__Query timeline_query(const Pfleet__Query *asked, const Pfleet__Reply *reply,
                                    Arena *arena)
{
    Pfleet__Query query = subquery_for_table(asked, reply, timeline_keys, arena);

    query.n_selectors = 0;
    query.n_focus = 0;
    query.n_focus_dsos = 0;
    for (size_t i = 0; i < asked->n_selectors; i++) {
        if (subreply_key_scope(reply, asked->selectors[i]->key) <= SCOPE_TASK) {
            MESSAGE_APPEND(arena, &query, selectors, asked->selectors[i]);
        }
    }
    return query;
}

bool build_uptime_correct(const QuerySource *source, const Pfleet__Query *query,
                          Pfleet__Reply *reply, Arena *arena, GError **error)
{
    if (!selectors_have_key(query->selectors, query->n_selectors, "build_id")) {
        return true;
    }
    Pfleet__Query by_time = timeline_query(query, reply, arena);
    const Pfleet__Reply *timeline = query_source_ask(source, &by_time, arena, error);

    // The event with the most samples tells best when the build ran. It may have a profile for each
    // kind of CPU, and each of those covers other hosts.
    for (size_t i = 0; timeline != NULL && i < timeline->n_profiles; i++) {
        const Pfleet__Profile *profile = timeline->profiles[i];
        const Pfleet__Profile *best = subreply_profile_with_rates(timeline);
        if (profile == best ||
            (profile->meaning != NULL && strcmp(profile->event, best->event) == 0)) {
            correct_reply(reply, profile);
        }
    }
    return timeline != NULL;
}
