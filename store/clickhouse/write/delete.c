// Removes some hosts' data from every level and capture, or from one capture.
//
// A run that reaches past the range is taken out of the manifest, and made again from what stays.
// Where no finer rows are left to do that from, the range is widened instead.
#include "base/text.h"
#include "store/clickhouse/format/manifest.h"
#include "store/clickhouse/format/schema.h"
#include "store/clickhouse/handle.h"
#include "store/clickhouse/write/ingest.h"
#include "store/filter.h"

typedef struct {
    ClusterStore *store;
    Cluster *cluster;
    Manifest manifest;
    Plan plan;         // of the continuous data; an empty range if the request names a capture
    char *in_captures; // a condition on either table, beside its level or tier
    char *in_hosts;
} Deletion;

static void deletion_clear(Deletion *deletion)
{
    manifest_clear(&deletion->manifest);
    g_free(deletion->in_captures);
    g_free(deletion->in_hosts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Deletion, deletion_clear)

static char *hosts_sql(ClusterStore *store, const Pfleet__Delete *request, GStrv allowed)
{
    g_autoptr(Ids) host_infos = cluster_dictionary_list(store->dictionary, ENTRY_HOST_INFO, 0);
    g_autoptr(Ids) hosts = ids_new();

    for (size_t i = 0; i < host_infos->len; i++) {
        const char *name =
            cluster_dictionary_host_info(store->dictionary, ids_at(host_infos, i)).host;
        if (admin_request_names_host((Globs){request->globs, request->n_globs}, allowed, name)) {
            ids_add(hosts, name_id(name));
        }
    }
    ids_sort(hosts);
    return listed_sql("host", hosts);
}

static char *plan_sql(Deletion *deletion, const Plan *plan)
{
    g_autoptr(GArray) stretches = plan_stretches(plan);

    return stretches_sql(deletion->cluster, &deletion->manifest, stretches);
}

static void describe(Deletion *deletion, Pfleet__Deleted *result, Arena *arena)
{
    g_autofree char *in_plan = plan_sql(deletion, &deletion->plan);
    g_auto(Rows) rows = cluster_query(
        deletion->cluster,
        "SELECT any(copy.1), min(copy.2), max(copy.3), sum(copy.4), sum(copy.5) FROM ("
        "SELECT any((origin, start_ns, last_end_ns, batches, arraySum(series_samples))) AS copy, "
        "host FROM windows@ WHERE (%s OR level = %d AND %s) AND %s GROUP BY batch, host"
        ") GROUP BY host",
        in_plan, LEVEL_CAPTURE, deletion->in_captures, deletion->in_hosts);

    while (rows_next(&rows)) {
        const char *name =
            cluster_dictionary_host_info(deletion->store->dictionary, cursor_u64(&rows.row)).host;
        int64_t start_ns = read_moment(&rows.row);
        int64_t end_ns = read_moment(&rows.row);
        result->since_ns = result->n_hosts == 0 ? start_ns : MIN(result->since_ns, start_ns);
        result->until_ns = MAX(result->until_ns, end_ns);
        result->batches += cursor_u64(&rows.row);
        result->samples += cursor_u64(&rows.row);
        MESSAGE_APPEND(arena, result, hosts, arena_strdup(arena, name));
    }
    if (result->n_hosts > 0) {
        qsort(result->hosts, result->n_hosts, sizeof *result->hosts, text_compare);
    }
}

static bool straddles(const Plan *plan, const Entry *entry)
{
    int64_t end_ns = entry->start_ns + levels[MAX(entry->level, LEVEL_5M)].period_ns;

    return (entry->start_ns < plan->since_ns && plan->since_ns < end_ns) ||
           (entry->start_ns < plan->until_ns && plan->until_ns < end_ns);
}

static void undo_straddling_runs(Manifest *manifest, const Plan *plan)
{
    for (size_t i = manifest->entries->len; i-- > 0;) {
        Entry undone = *manifest_entry(manifest, i);
        if (!straddles(plan, &undone)) {
            continue;
        }
        g_array_remove_index(manifest->entries, i);
        for (size_t j = 0; j < manifest->entries->len; j++) {
            Entry *entry = manifest_entry(manifest, j);
            entry->parent = entry->parent == undone.id ? 0 : entry->parent;
        }
    }
}

// `column` is "level" or "tier", and `of_level` gives its values for each level.
static void delete_rows(Deletion *deletion, const char *table, const char *column,
                        const char *const of_level[static LEVEL_CAPTURE + 1])
{
    const Plan *plan = &deletion->plan;
    g_autoptr(GString) sql = g_string_new(NULL);

    g_string_printf(sql, "%s AND (%s = %s AND %s", deletion->in_hosts, column,
                    of_level[LEVEL_CAPTURE], deletion->in_captures);
    for (Level level = LEVEL_BATCH; level < LEVEL_COUNT && plan->since_ns < plan->until_ns;
         level++) {
        g_autofree char *is_during = during_sql(round_down(plan->since_ns, levels[level].period_ns),
                                                round_up(plan->until_ns, levels[level].period_ns));
        g_string_append_printf(sql, " OR %s IN (%s) AND %s", column, of_level[level], is_during);
    }
    schema_delete(deletion->cluster, table, g_string_append(sql, ")")->str);
}

// Each host's latest batch may now be another, if it has any.
static void correct_hosts(Deletion *deletion)
{
    Plan everything = plan_settle((Plan){0, END_OF_TIME_NS, .cutoffs = deletion->plan.cutoffs});
    g_autofree char *in_plan = plan_sql(deletion, &everything);
    g_autoptr(GString) metadata = g_string_new(NULL);
    g_autofree char *is_stale =
        g_strdup_printf("sort = %d AND key%s", METADATA_HOST, deletion->in_hosts + strlen("host"));
    g_auto(Rows) rows = cluster_query(deletion->cluster,
                                      "SELECT " LATEST_COLUMNS
                                      " FROM windows@ WHERE %s AND %s GROUP BY host, origin",
                                      in_plan, deletion->in_hosts);

    while (rows_next(&rows)) {
        latest_put(metadata, latest_read(&rows.row));
    }
    schema_delete(deletion->cluster, "facts", is_stale);
    cluster_insert(deletion->cluster, "facts", metadata);
}

// The manifest is written again at the end, which drops any run that was made meanwhile from rows
// that were still there.
static void carry_out(Deletion *deletion)
{
    Cluster *cluster = deletion->cluster;
    bool has_continuous = deletion->plan.since_ns < deletion->plan.until_ns;

    if (has_continuous) {
        undo_straddling_runs(&deletion->manifest, &deletion->plan);
        manifest_write(cluster, &deletion->manifest, deletion->manifest.rank);
    }
    delete_rows(deletion, "windows", "level", (const char *[]){"0", "1", "2", "3", "4"});
    delete_rows(deletion, "samples", "tier", (const char *[]){"0", "1", "2, 3", "4", "5"});
    if (has_continuous) {
        g_autoptr(Metadata) metadata = metadata_read(cluster, METADATA_BIT(METADATA_MANIFEST));
        manifest_write(cluster, &deletion->manifest,
                       metadata_find(metadata, METADATA_MANIFEST, 0)->rank);
        correct_hosts(deletion);
    }
}

static char *captures_sql(const Pfleet__Delete *request, const Plan *asked)
{
    g_autofree char *is_during = during_sql(asked->since_ns, MAX(asked->until_ns, 1));

    return g_strdup_printf("%s AND run %s %" PRIu64, is_during,
                           request->capture[0] != '\0' ? "=" : "!=", name_id(request->capture));
}

Pfleet__Deleted *cluster_store_delete(Store *base, const Pfleet__Delete *request, GStrv allowed,
                                      Arena *arena, GError **error)
{
    ClusterStore *store = cluster_store(base);

    if (request->confirmed) {
        cluster_store_begin(store);
    }
    if (store->ingest != NULL) {
        ingest_commit(store->ingest);
    }
    g_autoptr(Metadata) metadata = metadata_read(store->cluster, METADATA_BIT(METADATA_MANIFEST));
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    Pfleet__Deleted *result = MESSAGE_NEW(arena, deleted);
    Plan asked = {round_down(request->since != NULL ? request->since->ns : 0, 1),
                  round_down(request->until != NULL ? request->until->ns : END_OF_TIME_NS, 1),
                  .cutoffs = metadata_cutoffs(metadata)};
    g_auto(Deletion) deletion = {store, store->cluster, manifest_of(metadata),
                                 .in_captures = captures_sql(request, &asked),
                                 .in_hosts = hosts_sql(store, request, allowed)};

    asked.since_ns = MAX(asked.since_ns, asked.cutoffs.of[TIER_YEAR]);
    asked.until_ns = request->capture[0] == '\0' ? asked.until_ns : asked.since_ns;
    deletion.plan = plan_settle(asked);
    plan_explain(&deletion.plan, &asked, notices);
    g_ptr_array_add(notices, g_strdup("names stay until they expire: those of hosts, programs and "
                                      "functions; ClickHouse frees the rest in the background"));
    for (size_t i = 0; i < notices->len; i++) {
        MESSAGE_APPEND(arena, result, notices, arena_strdup(arena, notices->pdata[i]));
    }
    describe(&deletion, result, arena);
    if (request->confirmed && result->n_hosts > 0) {
        carry_out(&deletion);
    }
    return cluster_store_check_write(store, error) ? result : NULL;
}
