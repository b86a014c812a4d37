#include "store/clickhouse/format/schema.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse/format/metadata.h"

#define DELETION_TIME_NS (2 * NS_PER_MINUTE)
#define DELETION_POLL_US 20000

#define CALLS_COLUMN "calls Array(UInt64)" // format 2 added it

// Rows are inserted with their columns in these orders. docs/internals/clickhouse.md explains them.
static const struct {
    const char *name;
    const char *columns;
    const char *engine;
    const char *sharding;
} tables[] = {
    {"facts", "sort UInt64, key UInt64, rank UInt64, numbers Array(UInt64)",
     "ReplacingMergeTree(rank) ORDER BY (sort, key) SETTINGS index_granularity = 1024", "key"},
    {"terms", "sort UInt64, id UInt64, day UInt64, parts Array(String)",
     "ReplacingMergeTree(day) ORDER BY (sort, id) SETTINGS index_granularity = 256",
     "intHash64(id)"},
    {"windows",
     "shelf UInt64, level UInt64, period UInt64, run UInt64, host UInt64, window_id UInt64, "
     "batch UInt64, origin UInt64, instance UInt64, shape UInt64, is_timed UInt64, "
     "start_ns UInt64, last_start_ns UInt64, last_end_ns UInt64, duration_ns UInt64, "
     "interval_ns UInt64, clock_offset_ns Int64, batches UInt64, "
     "series_event Array(UInt64), series_samples Array(UInt64), series_lost Array(UInt64), "
     "series_truncated Array(UInt64), series_low Array(UInt64), series_high Array(UInt64), "
     "counter_event Array(UInt64), counter_status Array(UInt64), counter_halves Array(UInt64), "
     "notices Array(UInt64), batch_ids Array(UInt64), sources Array(UInt64)",
     "MergeTree PARTITION BY shelf ORDER BY (level, period, host) "
     "SETTINGS index_granularity = 1024",
     "host"},
    {"reported",
     "shelf UInt64, level UInt64, period UInt64, host UInt64, window_id UInt64, "
     "starts Array(UInt64), ends Array(UInt64)",
     "MergeTree PARTITION BY shelf ORDER BY (level, period, host) "
     "SETTINGS index_granularity = 1024",
     "host"},
    {"samples",
     "shelf UInt32, tier UInt8, period UInt32, start_ns UInt64, run UInt64, event UInt64, "
     "host UInt64, window_id UInt64, thread UInt64, comm UInt64, program UInt64, leaf UInt64, "
     "source UInt64, address UInt64, samples UInt64, weight_low UInt64, weight_high UInt64, "
     "line UInt32, is_truncated UInt8, frames Array(UInt64), " CALLS_COLUMN,
     "MergeTree PARTITION BY shelf ORDER BY (tier, period, event, host)", "host"},
    {"receipts", "shelf UInt64, period UInt64, batch UInt64",
     "MergeTree PARTITION BY shelf ORDER BY (period, batch)", "batch"},
    {"symbols",
     "build UInt64, of_lines UInt64, low UInt64, high UInt64, added_ns UInt64, spans String",
     "ReplacingMergeTree(added_ns) ORDER BY (build, of_lines, low, high) "
     "SETTINGS index_granularity = 16",
     "build"},
};

static void check_membership(Cluster *server, const void *unused)
{
    const ClickHouseOptions *options = cluster_options(server);
    uint64_t members = cluster_number(
        server, "SELECT count() FROM system.clusters WHERE cluster = '%s'", options->cluster);

    if (members == 0 && options->urls->len > 1) {
        error_set(cluster_failure(server), ERROR_USAGE,
                  "%s knows no cluster '%s'\nhint: define it in every server's remote_servers, or "
                  "name another with --clickhouse-cluster",
                  cluster_url(server), options->cluster);
    } else if (members != 0 && members != options->urls->len) {
        error_set(cluster_failure(server), ERROR_USAGE,
                  "the cluster '%s' has %" PRIu64 " servers, but --clickhouse names %u\n"
                  "hint: list the URL of each, since each keeps its own tables",
                  options->cluster, members, options->urls->len);
    }
}

static void check_format(Cluster *server, const void *unused)
{
    if (cluster_number(server, "SELECT count() FROM system.tables "
                               "WHERE database = currentDatabase() AND name = 'facts'") != 0) {
        metadata_check_version(
            cluster_number(server, "SELECT max(rank) FROM facts WHERE sort = %d", METADATA_FORMAT),
            cluster_failure(server));
    }
}

static void create_tables(Cluster *server, const void *unused)
{
    const ClickHouseOptions *options = cluster_options(server);

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const char *name = tables[i].name;
        cluster_run(server, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s", name,
                    tables[i].columns, tables[i].engine);
        if (options->urls->len > 1) {
            cluster_run(server,
                        "CREATE TABLE IF NOT EXISTS %s@ (%s) "
                        "ENGINE = Distributed('%s', '%s', '%s', %s)",
                        name, tables[i].columns, options->cluster, options->database, name,
                        tables[i].sharding);
        }
    }
}

// With these, a part is on disk before its insert is confirmed, and before a merge replaces others
// with it. Old servers lack them, and refuse a setting that they do not know.
static void make_tables_durable(Cluster *server, const void *unused)
{
    static const char *const settings[] = {"fsync_after_insert", "fsync_part_directory",
                                           "min_rows_to_fsync_after_merge"};

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        bool is_known =
            cluster_number(server,
                           "SELECT count() FROM system.merge_tree_settings WHERE name = '%s'",
                           settings[i]) != 0;
        for (size_t j = 0; j < G_N_ELEMENTS(tables) && is_known; j++) {
            if (cluster_number(server,
                               "SELECT count() FROM system.tables "
                               "WHERE database = currentDatabase() AND name = '%s' "
                               "AND NOT match(engine_full, ' %s = 1(,|$)')",
                               tables[j].name, settings[i]) != 0) {
                cluster_run(server, "ALTER TABLE %s MODIFY SETTING %s = 1", tables[j].name,
                            settings[i]);
            }
        }
    }
}

// This rewrites no row: those that there are read as having no calls.
static void add_calls_column(Cluster *server, const void *unused)
{
    static const char *const names[] = {"samples", "samples_all"}; // one server alone has no second

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (cluster_number(server,
                           "SELECT count() FROM system.columns WHERE database = currentDatabase() "
                           "AND table = '%s' AND name IN ('frames', 'calls')",
                           names[i]) == 1) {
            cluster_run(server, "ALTER TABLE %s ADD COLUMN " CALLS_COLUMN, names[i]);
        }
    }
}

static void write_to_every_shard(Cluster *cluster, MetadataKind kind, uint64_t rank)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (uint64_t key = 0; key < METADATA_SLOTS; key++) {
        metadata_put(rows, (MetadataRow){kind, key, rank});
    }
    cluster_insert(cluster, "facts", rows);
}

static void check_probe(Cluster *server, const void *rank)
{
    if (cluster_number(server, "SELECT max(rank) FROM facts WHERE sort = %d", METADATA_PROBE) <
        *(const uint64_t *)rank) {
        error_set(cluster_failure(server), ERROR_USAGE,
                  "what is written to the cluster '%s' does not reach %s\nhint: list each of its "
                  "servers once, and set internal_replication to false in remote_servers",
                  cluster_options(server)->cluster, cluster_url(server));
    }
}

void schema_prepare(Cluster *cluster)
{
    cluster_on_each_server(cluster, cluster_create_database, NULL);
    cluster_on_each_server(cluster, check_membership, NULL);
    cluster_on_each_server(cluster, check_format, NULL);
    cluster_on_each_server(cluster, create_tables, NULL);
    cluster_on_each_server(cluster, make_tables_durable, NULL);

    uint64_t probe =
        cluster_number(cluster, "SELECT max(rank) FROM facts@ WHERE sort = %d", METADATA_PROBE);
    probe = MAX(probe + 1, (uint64_t)clock_wall_ns());
    write_to_every_shard(cluster, METADATA_PROBE, probe);
    cluster_on_each_server(cluster, check_probe, &probe);
    if (cluster_number(cluster, "SELECT count() FROM facts@ WHERE sort > %d", METADATA_PROBE) ==
        0) {
        write_to_every_shard(cluster, METADATA_FORMAT, FORMAT_VERSION);
    }
    metadata_free(metadata_read(cluster, 0));

    // The version goes first, so that aggregators of format 1 stop before the table changes under
    // them. Each step can be repeated, so a start that is cut short is finished by the next.
    if (cluster_number(cluster,
                       "SELECT count(DISTINCT key) FROM facts@ WHERE sort = %d AND rank = %d",
                       METADATA_FORMAT, FORMAT_VERSION) < METADATA_SLOTS) {
        write_to_every_shard(cluster, METADATA_FORMAT, FORMAT_VERSION);
    }
    cluster_on_each_server(cluster, add_calls_column, NULL);
}

typedef struct {
    const char *table;
    const char *condition;
} RowDeletion;

static void delete_rows(Cluster *server, const void *context)
{
    const RowDeletion *deletion = context;
    int64_t deadline_ns = clock_monotonic_ns() + DELETION_TIME_NS;

    cluster_run(server, "ALTER TABLE %s DELETE WHERE %s", deletion->table, deletion->condition);
    while (strcmp(deletion->table, "samples") != 0 &&
           cluster_number(server, "SELECT count() FROM %s WHERE %s", deletion->table,
                          deletion->condition) != 0 &&
           cluster_number(server,
                          "SELECT count() FROM system.mutations WHERE database = currentDatabase() "
                          "AND table = '%s' AND NOT is_done",
                          deletion->table) != 0) {
        if (clock_monotonic_ns() > deadline_ns) {
            error_set(cluster_failure(server), ERROR_FAILED,
                      "%s is still deleting\nhint: see its system.mutations, and then try again",
                      cluster_url(server));
        }
        g_usleep(DELETION_POLL_US);
    }
}

void schema_delete(Cluster *cluster, const char *table, const char *condition)
{
    cluster_on_each_server(cluster, delete_rows, &(RowDeletion){table, condition});
}
