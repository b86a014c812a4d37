#include "store/clickhouse/maintenance/rollup.h"

#include "store/clickhouse/format/reported.h"

// A server adds up about this many hosts' samples in one statement, which bounds its memory.
enum {
    HOSTS_AT_ONCE = 32
};

typedef struct {
    const ManifestEntry *run;
    uint64_t period;
    const char *in_period;     // a condition that holds for the rows of the period, at any level
    const char *is_run;        // one that holds for the windows of the run
    uint32_t stacks_partition; // these two are 0 if the level has no such rows, or no longer
    uint32_t summary_partition;
    uint64_t host_ranges; // the hosts' ids are split into this many ranges, each with a statement
} RunPlan;

#define ARRAY_SUMS                                                                                 \
    "any(series_event), sumForEach(series_samples), sumForEach(series_lost), "                     \
    "sumForEach(series_truncated), sumForEach(series_low), sumForEach(series_high), "              \
    "any(counter_event), any(counter_status), sumForEach(counter_halves), "                        \
    "groupUniqArrayArray(notices)"

// This fixes which windows the run takes: `sources` lists them for the statements that follow.
static void write_windows(Cluster *cluster, const RunPlan *rollup, uint32_t partition,
                          const char *sources)
{
    const ManifestEntry *run = rollup->run;

    cluster_run(
        cluster,
        "INSERT INTO windows@ SELECT %u, %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", host, "
        "cityHash64(%" PRIu64 ", origin, instance, shape, is_timed) AS id, id + 0, "
        "origin, instance, shape, is_timed, min(start_ns), max(last_start_ns), max(last_end_ns), "
        "sum(duration_ns), argMax(interval_ns, last_start_ns), "
        "argMax(clock_offset_ns, last_start_ns * (clock_offset_ns != 0)), sum(batches), " ARRAY_SUMS
        ", %s, groupArray(window_id) FROM windows@ WHERE level = %" PRIu64
        " AND %s AND window_id GLOBAL IN ("
        "SELECT any(window_id) FROM windows@ WHERE %s GROUP BY batch"
        ") GROUP BY host, origin, instance, shape, is_timed",
        partition, run->level, rollup->period, run->id, run->id,
        run->level < LEVEL_DAY ? "groupArrayArray(batch_ids)" : "emptyArrayUInt64()",
        run->level - 1, rollup->in_period, sources);
}

// The arrays merge each window's ranges, as time_ranges_merge() does. That needs no loop: once the
// starts and the ends are each sorted, there is a gap wherever a start comes after the end that is
// one place before it.
static void write_reported(Cluster *cluster, const RunPlan *rollup, uint32_t partition)
{
    g_autofree char *in_period =
        g_strdup_printf("level = %" PRIu64 " AND %s", rollup->run->level - 1, rollup->in_period);
    g_autofree char *ranges = reported_ranges_sql(in_period, "duration_ns > 0");

    cluster_run(
        cluster,
        "INSERT INTO reported@ SELECT %u, %" PRIu64 ", %" PRIu64 ", new_host, new_window, "
        "arrayFilter((moment, before) -> before = 0 OR moment > before + %" PRId64 ", "
        "arraySort(groupArrayArray(range_starts)) AS all_starts, "
        "arrayPushFront(arrayPopBack(arraySort(groupArrayArray(range_ends)) AS all_ends), "
        "toUInt64(0))), "
        "arrayFilter((moment, next) -> next = 0 OR next > moment + %" PRId64 ", all_ends, "
        "arrayPushBack(arrayPopFront(all_starts), toUInt64(0))) "
        "FROM %s ALL INNER JOIN (SELECT source_id AS window_id, new_window, new_host "
        "FROM (SELECT arrayJoin(sources) AS source_id, window_id AS new_window, host AS new_host "
        "FROM windows@ WHERE %s)) AS chosen USING window_id GROUP BY new_host, new_window",
        partition, rollup->run->level, rollup->period, TIME_GAP_IGNORED_NS, TIME_GAP_IGNORED_NS,
        ranges, rollup->is_run);
}

// The SQL for the columns in which rows of stacks and of summaries differ.
typedef struct {
    const char *program;
    const char *leaf;
    const char *frames;
} RowExpressions;

static const RowExpressions stacks = {"program", "leaf", "frames"};

// For each function a summary has a row of its own samples, and one without a leaf of those that
// only pass through it. So it reads as stacks of one frame, and the summary of one is itself.
static const RowExpressions summary = {
    "bitAnd(comm, 0)",
    "leaf * (leaf = (arrayJoin(arrayDistinct(arrayFilter(frame -> bitAnd(frame, 1) = 0, frames))) "
    "AS owner))",
    "[owner]",
};

static void write_samples(Cluster *server, const RunPlan *rollup, const RowExpressions *expressions,
                          uint32_t partition, const char *in_hosts)
{
    const ManifestEntry *run = rollup->run;

    cluster_run(
        server,
        "INSERT INTO samples SELECT %u, %d, %" PRIu64 ", %" PRId64 ", %" PRIu64 ", event, host, "
        "new_window, 0, comm, toUInt64(%s) AS new_program, toUInt64(%s) AS new_leaf, 0 * 1, 0 * 2, "
        "sum(samples), sum(weight_low), sum(weight_high), 0 * 3, is_truncated, %s AS new_frames, "
        "emptyArrayUInt64() FROM samples ALL INNER JOIN (SELECT source_id AS window_id, new_window "
        "FROM (SELECT arrayJoin(sources) AS source_id, window_id AS new_window FROM windows@ "
        "WHERE %s AND %s)) AS chosen USING window_id PREWHERE tier = %d AND %s AND %s "
        "GROUP BY event, host, new_window, comm, new_program, new_leaf, is_truncated, new_frames "
        "ORDER BY event, host, new_window, new_frames",
        partition, partition_kind(partition), rollup->period, run->start_ns, run->id,
        expressions->program, expressions->leaf, expressions->frames, rollup->is_run, in_hosts,
        levels[run->level - 1].tier, rollup->in_period, in_hosts);
}

// A host's samples are on one shard, so each server adds up its own, and none crosses the network.
static void write_own_samples(Cluster *server, const void *context)
{
    const RunPlan *rollup = context;

    for (Sum range = 0; range < rollup->host_ranges; range++) {
        g_autofree char *in_hosts =
            g_strdup_printf("host >= %" PRIu64 " AND host <= %" PRIu64,
                            (uint64_t)((range << 64) / rollup->host_ranges),
                            (uint64_t)(((range + 1) << 64) / rollup->host_ranges - 1));
        if (rollup->stacks_partition != 0) {
            write_samples(server, rollup, &stacks, rollup->stacks_partition, in_hosts);
        }
        if (rollup->summary_partition != 0) {
            write_samples(server, rollup, &summary, rollup->summary_partition, in_hosts);
        }
    }
}

bool rollup_write(Cluster *cluster, const Metadata *cutoffs, ManifestEntry *run,
                  const char *sources)
{
    const LevelInfo *level = &levels[run->level];
    uint64_t period = minute_of(run->start_ns);
    g_autofree char *in_period = g_strdup_printf("period >= %" PRIu64 " AND period < %" PRIu64,
                                                 period, period + minute_of(level->period_ns));
    g_autofree char *is_run =
        g_strdup_printf("level = %" PRIu64 " AND period = %" PRIu64 " AND run = %" PRIu64,
                        run->level, period, run->id);
    RunPlan rollup = {run, period, in_period, is_run};

    run->partition_ns = MAX(run->start_ns, metadata_cutoff_ns(cutoffs, level->tier));
    if (run->level == LEVEL_5M) {
        rollup.stacks_partition = partition_of(TIER_5M, run->partition_ns);
    } else {
        rollup.summary_partition = partition_of(level->tier, run->partition_ns);
    }
    if (run->level == LEVEL_HOUR && run->start_ns >= metadata_cutoff_ns(cutoffs, TIER_1H)) {
        rollup.stacks_partition = partition_of(TIER_1H, run->start_ns);
    }
    uint32_t windows_partition = partition_of(kind_of_windows(run->level), run->partition_ns);
    write_windows(cluster, &rollup, windows_partition, sources);
    write_reported(cluster, &rollup, windows_partition);

    uint64_t hosts = cluster_number(cluster, "SELECT uniq(host) FROM windows@ WHERE %s", is_run);
    rollup.host_ranges = (hosts + HOSTS_AT_ONCE - 1) / HOSTS_AT_ONCE;
    cluster_on_each_server(cluster, write_own_samples, &rollup);
    return hosts > 0;
}
