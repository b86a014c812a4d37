#include "query/compare/outliers/outliers.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "model/attributes.h"
#include "query/compare/outliers/outlier_scores.h"
#include "query/reply/main_event.h"
#include "query/reply/meaning.h"
#include "query/reply/outliers_result.h"

enum {
    ROWS_JUDGED = 2000 // the heaviest of the selection
};

typedef struct {
    const Pfleet__Query *query;
    const QuerySource *source;
    const Pfleet__Reply *table;     // of the rows, with each host's shares
    const Pfleet__Profile *profile; // the one of the table's that is judged
    Pfleet__Reply *reply;
    Arena *arena;
} OutliersBuilder;

// An event that the query names in full wins over its variants: cycles over cycles:u.
static const Pfleet__Profile *choose_profile(const Pfleet__Reply *table, const Pfleet__Query *query)
{
    for (size_t i = 0; i < table->n_profiles; i++) {
        if (text_matches_any(query->events, query->n_events, table->profiles[i]->event)) {
            return table->profiles[i];
        }
    }
    return table->n_profiles > 0 ? table->profiles[main_event_index(table, query)] : NULL;
}

static const Pfleet__Profile *ask_inventory(const OutliersBuilder *builder, GError **error)
{
    Pfleet__Query query =
        subquery_for_table(builder->query, builder->table, peers_inventory_keys, builder->arena);
    const Pfleet__Reply *reply = query_source_ask(builder->source, &query, builder->arena, error);

    if (reply == NULL) {
        return NULL;
    }
    bool is_complete = builder->profile != NULL && builder->profile->shares != NULL &&
                       reply->n_keys == query.n_keys;
    for (size_t i = 0; is_complete && i < reply->n_profiles; i++) {
        if (profiles_measure_alike(reply->profiles[i], builder->profile)) {
            return reply->profiles[i];
        }
    }
    error_set(error, ERROR_FAILED,
              "the source did not split its answer by host\nhint: upgrade the aggregator");
    return NULL;
}

static bool selects_hosts(const Pfleet__Query *query)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        const char *key = query->selectors[i]->key;
        if (strcmp(key, "host") == 0 || g_str_has_prefix(key, LABEL_PREFIX)) {
            return true;
        }
    }
    return false;
}

static void judge_group(const OutliersBuilder *builder, const Peers *peers, const PeerGroup *group)
{
    Arena *arena = builder->arena;
    Pfleet__PeerGroup *summary = MESSAGE_NEW(arena, peer_group);

    MESSAGE_APPEND(arena, builder->reply->outliers, groups, summary);
    summary->name = arena_strdup(arena, group->name);
    summary->size = group->hosts->len;
    summary->is_judged = summary->size >= PEER_GROUP_MIN;
    if (!summary->is_judged) {
        summary->detectable_load_ratio = NAN;
        summary->detectable_row_ratio = NAN;
        return;
    }
    g_auto(PeerStatistics) statistics =
        peer_statistics_find(builder->profile, builder->table->n_hosts, group);
    outlier_scores_sensitivity(&statistics, summary);
    for (size_t member = 0; member < statistics.size; member++) {
        uint32_t host = g_array_index(group->hosts, uint32_t, member);
        Pfleet__Outlier *outlier = outlier_scores_judge(&statistics, member, arena);
        if (outlier != NULL) {
            outlier->host = builder->table->hosts[host];
            outlier->group = summary->name;
            peers_add_differences(peers, group, host, outlier, arena);
            MESSAGE_APPEND(arena, builder->reply->outliers, hosts, outlier);
        }
    }
}

static int compare_scores(const void *a, const void *b, void *unused)
{
    double left = (*(Pfleet__Outlier *const *)a)->score;
    double right = (*(Pfleet__Outlier *const *)b)->score;

    return (left < right) - (left > right);
}

// The most sampled event of the table that is not the judged one; NULL if there is none.
static const char *other_event(const OutliersBuilder *builder)
{
    for (size_t i = 0; i < builder->table->n_profiles; i++) {
        if (strcmp(builder->table->profiles[i]->event, builder->profile->event) != 0) {
            return builder->table->profiles[i]->event;
        }
    }
    return NULL;
}

static void note_what_is_left_out(const OutliersBuilder *builder)
{
    Arena *arena = builder->arena;
    Pfleet__Reply *reply = builder->reply;
    g_autofree char *small = outliers_describe_groups(reply->outliers, false);
    const char *other = other_event(builder);

    if (small != NULL) {
        MESSAGE_APPEND(arena, reply, notices,
                       arena_printf(arena,
                                    "too few peers to judge, as it takes %d hosts: %s; choose "
                                    "peers with --host GLOB, or compare two hosts with `pfleet "
                                    "diff --host A --base-host B`",
                                    PEER_GROUP_MIN, small));
    }
    if (other != NULL) {
        MESSAGE_APPEND(arena, reply, notices,
                       arena_printf(arena,
                                    "only '%s' is looked at; -e chooses another, such as '%s'",
                                    builder->profile->event, other));
    }
    if (meaning_is_partial(builder->profile->meaning)) {
        MESSAGE_APPEND(arena, reply, notices,
                       arena_printf(arena,
                                    "only %s are looked at; --cpu-model chooses another kind",
                                    builder->profile->meaning->text));
    }
}

static bool judge_groups(const OutliersBuilder *builder, const Pfleet__Profile *inventory,
                         GError **error)
{
    const Pfleet__Reply *table = builder->table;
    g_autoptr(Peers) peers =
        peers_new(inventory, table->hosts, table->n_hosts, selects_hosts(builder->query));
    const GPtrArray *groups = peers_groups(peers);
    Pfleet__Outliers *outliers = builder->reply->outliers;

    for (size_t i = 0; i < groups->len; i++) {
        if (!query_source_check_alive(builder->source, error)) {
            return false;
        }
        judge_group(builder, peers, groups->pdata[i]);
    }
    g_qsort_with_data(outliers->hosts, (int)outliers->n_hosts, sizeof(Pfleet__Outlier *),
                      compare_scores, NULL);
    outliers->host_count = (uint32_t)outliers->n_hosts;
    outliers->n_hosts = MIN(outliers->n_hosts, builder->query->top ?: SIZE_MAX);
    return true;
}

Pfleet__Reply *outliers_answer(const Pfleet__Query *query, const QuerySource *source, Arena *arena,
                               GError **error)
{
    Pfleet__Query rows = subquery_of_comparison(query, PFLEET__VIEW__ROWS);

    rows.top = ROWS_JUDGED;
    rows.by_host = ROWS_JUDGED;
    rows.children = false; // the rows must add up to each host's total
    const Pfleet__Reply *table = query_source_ask(source, &rows, arena, error);
    if (table == NULL) {
        return NULL;
    }
    OutliersBuilder builder = {
        query, source, table, choose_profile(table, query), subreply_header(table, arena), arena};
    const Pfleet__Profile *inventory = ask_inventory(&builder, error);
    if (inventory == NULL) {
        return NULL;
    }
    builder.reply->outliers = MESSAGE_NEW(arena, outliers);
    builder.reply->outliers->profile = subreply_profile_summary(builder.profile, arena);
    if (!judge_groups(&builder, inventory, error)) {
        return NULL;
    }
    note_what_is_left_out(&builder);
    return builder.reply;
}
