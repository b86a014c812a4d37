// Lists a snapshot's windows and hosts for the coverage. The shards first add up the windows that
// it does not tell apart, so about one row comes back for each host.
#include "store/read/coverage.h"

#include "store/clickhouse/format/hosts.h"
#include "store/clickhouse/read/snapshot.h"

typedef struct {
    struct {
        uint64_t spool;
        uint64_t host; // 0 for any
    } key;
    uint64_t total;
} SpoolTotal;

typedef struct {
    uint64_t key; // the host
    uint64_t count;
} HostDrops;

static int compare_earliest_first(const void *a, const void *b)
{
    return ids_compare(&((const MetadataRow *)b)->rank, &((const MetadataRow *)a)->rank);
}

// How much a spool's running total has grown. A spool that is new to its host has been cloned or
// renamed, and what it dropped under its other name has been counted there.
static uint64_t newly_dropped(TupleTable *totals, uint64_t spool, uint64_t total, uint64_t host)
{
    uint64_t known = 0;

    for (int is_own = 0; is_own < 2; is_own++) {
        SpoolTotal *most = tuple_table_put(totals, (uint64_t[]){spool, is_own ? host : 0}, NULL);
        known = most->total ?: known;
        most->total = MAX(most->total, total);
    }
    return total - MIN(known, total);
}

// Windows do not say what was dropped before them, since aggregators share no running totals. The
// metadata have the first batch that told of each total. Returns a table of HostDrops.
static TupleTable *count_drops(ClusterSnapshot *snapshot)
{
    const Plan *plan = &snapshot->base.plan;
    g_autoptr(GArray) drops = g_array_copy(snapshot->metadata->of[METADATA_DROPS]);
    g_autoptr(TupleTable) totals = TUPLE_TABLE_NEW(SpoolTotal);
    TupleTable *hosts = TUPLE_TABLE_NEW(HostDrops);

    g_array_sort(drops, compare_earliest_first);
    for (size_t i = 0; i < drops->len && plan->capture == 0; i++) {
        const MetadataRow *drop = &g_array_index(drops, MetadataRow, i);
        uint64_t host = metadata_row_number(drop, 2);
        uint64_t count =
            newly_dropped(totals, metadata_row_number(drop, 0), metadata_row_number(drop, 1), host);
        int64_t start_ns = earliness(rank_as_moment(drop));
        if (start_ns >= plan->since_ns && start_ns < plan->until_ns) {
            ((HostDrops *)tuple_table_put(hosts, &host, NULL))->count += count;
        }
    }
    return hosts;
}

static WindowTimes times_of(Latest latest)
{
    return (WindowTimes){.last_start_ns = latest.start_ns,
                         .last_end_ns = latest.end_ns,
                         .interval_ns = latest.interval_ns};
}

// All that a host dropped goes to the first of its windows. Returns the host info.
static uint64_t list_window(Cursor *row, TupleTable *drops, CoverageBuilder *builder)
{
    Latest latest = latest_read(row);
    HostDrops *dropped = tuple_table_put(drops, &latest.host, NULL);
    WindowTimes times = times_of(latest);

    times.dropped_batches = dropped->count;
    dropped->count = 0;
    times.instance = cursor_u64(row);
    times.start_ns = read_moment(row);
    times.batches = cursor_u64(row);
    times.corrected_ns = read_moment(row);
    times.clock_offset_ns = cursor_signed(row, sizeof times.clock_offset_ns);
    coverage_add_window(builder, latest.host, latest.host_info, &times);
    return latest.host_info;
}

static void list_contents(Cursor *row, CoverageBuilder *builder, Ids *events, Ids *notices)
{
    Cursor sampled = read_array(row);
    Cursor samples = read_array(row);
    Cursor lost = read_array(row);

    while (sampled.left > 0) {
        uint64_t event = cursor_u64(&sampled);
        coverage_add_samples(builder, event, cursor_u64(&samples), cursor_u64(&lost));
        ids_add(events, event);
    }
    for (Cursor counted = read_array(row); counted.left > 0;) {
        uint64_t event = cursor_u64(&counted);
        coverage_add_counter(builder, event);
        ids_add(events, event);
    }
    for (Cursor noticed = read_array(row); noticed.left > 0;) {
        uint64_t notice = cursor_u64(&noticed);
        coverage_add_notice(builder, notice);
        ids_add(notices, notice);
    }
}

// A sum by host gives the id of the host's name. The host infos have the names already, which
// saves asking the servers for each.
static void learn_host_names(ClusterSnapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->host_infos->len; i++) {
        HostInfo host_info =
            cluster_dictionary_host_info(snapshot->dictionary, ids_at(snapshot->host_infos, i));
        cluster_dictionary_invent(snapshot->dictionary, ENTRY_NAME, &host_info.host, 1);
    }
}

void cluster_snapshot_list_windows(Snapshot *base, const Plan *earlier, CoverageBuilder *builder)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    g_autoptr(TupleTable) drops = count_drops(snapshot);
    g_autoptr(Ids) events = ids_new();
    g_autoptr(Ids) notices = ids_new();
    g_auto(Rows) rows = cluster_query(
        snapshot->cluster,
        "SELECT " LATEST_COLUMNS ", instance, min(start_ns) AS first_ns, sum(batches), "
        "max(last_start_ns * (clock_offset_ns != 0)), "
        "argMax(clock_offset_ns, last_start_ns * (clock_offset_ns != 0)), "
        "any(series_event), sumForEach(series_samples), sumForEach(series_lost), "
        "any(counter_event), arrayDistinct(groupArrayArray(notices)) "
        "FROM windows@ WHERE %s GROUP BY host, origin, instance, shape ORDER BY first_ns",
        earlier != NULL ? snapshot_plan_sql(snapshot, earlier) : snapshot->is_own);

    while (rows_next(&rows)) {
        ids_add(snapshot->host_infos, list_window(&rows.row, drops, builder));
        list_contents(&rows.row, builder, events, notices);
    }
    ids_sort(snapshot->host_infos);
    cluster_dictionary_load(snapshot->dictionary, ENTRY_HOST_INFO, snapshot->host_infos);
    cluster_dictionary_load(snapshot->dictionary, ENTRY_EVENT, events);
    cluster_dictionary_load(snapshot->dictionary, ENTRY_NAME, notices);
    learn_host_names(snapshot);
}

// A host is retired for as long as it has no later batch than it had then.
void cluster_snapshot_list_hosts(Snapshot *base, CoverageBuilder *builder)
{
    ClusterSnapshot *snapshot = cluster_snapshot(base);
    g_autoptr(GArray) hosts = cluster_hosts_read(snapshot->dictionary, snapshot->metadata);

    for (size_t i = 0; i < hosts->len; i++) {
        Latest latest = g_array_index(hosts, Latest, i);
        WindowTimes times = times_of(latest);
        bool is_retired = metadata_find(snapshot->metadata, METADATA_RETIRED, latest.host)->rank >
                          metadata_find(snapshot->metadata, METADATA_HOST, latest.host)->rank;
        coverage_add_host(builder, latest.host, latest.host_info, &times, is_retired);
    }
}
