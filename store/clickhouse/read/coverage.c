// A snapshot's coverage: who reported, which events, and what they had to say.
#include "base/tuple_table.h"
#include "store/clickhouse/read/snapshot.h"

typedef struct {
    uint64_t key; // the host
    Latest latest;
    int64_t offset_start_ns;
    HostCoverage coverage;
} HostEntry;

typedef struct {
    uint64_t key; // the notice's, or the event's, id
    Ids *hosts;
    EventCoverage event;
} Subject;

typedef struct {
    ClusterSnapshot *snapshot;
    TupleTable *hosts;
    TupleTable *events;
    TupleTable *notices;
} Survey;

typedef struct {
    struct {
        uint64_t spool;
        uint64_t host; // 0 for any
    } key;
    uint64_t total;
} SpoolTotal;

// One run of an agent on one host.
typedef struct {
    struct {
        uint64_t host;
        uint64_t instance;
    } key;
    int64_t start_ns;
    int64_t end_ns;
    int64_t interval_ns;
} AgentRun;

static HostEntry *follow(Survey *survey, Latest latest)
{
    HostEntry *host = tuple_table_put(survey->hosts, &latest.host, NULL);
    int64_t end_ns = MAX(host->latest.end_ns, latest.end_ns);

    if (latest.start_ns >= host->latest.start_ns) {
        host->latest = latest;
    }
    host->latest.end_ns = end_ns;
    return host;
}

static void read_events(Survey *survey, Cursor *row, HostEntry *host)
{
    Cursor sampled = read_array(row);
    Cursor samples = read_array(row);
    Cursor losses = read_array(row);
    Cursor counted = read_array(row);

    while (sampled.left > 0) {
        Subject *subject = tuple_table_put(survey->events, &(uint64_t){cursor_u64(&sampled)}, NULL);
        uint64_t lost = cursor_u64(&losses);
        subject->event.sampled = true;
        subject->event.samples += cursor_u64(&samples);
        subject->event.lost += lost;
        host->coverage.lost_samples += lost;
    }
    while (counted.left > 0) {
        Subject *subject = tuple_table_put(survey->events, &(uint64_t){cursor_u64(&counted)}, NULL);
        subject->event.counted = true;
    }
}

static void read_notices(Survey *survey, Cursor *row, const HostEntry *host)
{
    for (Cursor list = read_array(row); list.left > 0;) {
        Subject *notice = tuple_table_put(survey->notices, &(uint64_t){cursor_u64(&list)}, NULL);
        notice->hosts = notice->hosts ?: ids_new();
        ids_add(notice->hosts, host->key);
    }
}

// The runs are in the order of their starts.
static void find_shared_names(Survey *survey, const TupleTable *runs)
{
    g_autoptr(TupleTable) last_runs = tuple_table_new(sizeof(uint64_t), sizeof(AgentRun));

    for (uint32_t i = 0; i < tuple_table_count(runs); i++) {
        const AgentRun *run = tuple_table_at(runs, i);
        AgentRun *last = tuple_table_put(last_runs, &run->key.host, NULL);
        HostEntry *host = tuple_table_find(survey->hosts, &run->key.host);
        host->coverage.is_name_shared |=
            MIN(run->end_ns, last->end_ns) - run->start_ns > run->interval_ns / 4;
        *last = run->end_ns > last->end_ns ? *run : *last;
    }
}

static void note_run(TupleTable *runs, uint64_t instance, int64_t start_ns, Latest latest)
{
    bool is_new = false;
    AgentRun *run = tuple_table_put(runs, (uint64_t[]){latest.host, instance}, &is_new);

    run->start_ns = is_new ? start_ns : run->start_ns;
    run->end_ns = MAX(run->end_ns, latest.end_ns);
    run->interval_ns = MAX(run->interval_ns, latest.interval_ns);
}

static void cover_windows(Survey *survey)
{
    ClusterSnapshot *snapshot = survey->snapshot;
    g_autoptr(TupleTable) runs = TUPLE_TABLE_NEW(AgentRun);
    g_auto(Rows) rows = cluster_query(
        snapshot->cluster,
        "SELECT " LATEST_COLUMNS ", instance, min(start_ns) AS first_ns, sum(batches), "
        "max(last_start_ns * (clock_offset_ns != 0)), "
        "argMax(clock_offset_ns, last_start_ns * (clock_offset_ns != 0)), "
        "any(series_event), sumForEach(series_samples), sumForEach(series_lost), "
        "any(counter_event), arrayDistinct(groupArrayArray(notices)) "
        "FROM windows@ WHERE %s AND window_id GLOBAL IN (SELECT window_id FROM %s) "
        "GROUP BY host, origin, instance, shape ORDER BY first_ns",
        snapshot->in_windows, snapshot->table);

    while (rows_next(&rows)) {
        Latest latest = latest_read(&rows.row);
        HostEntry *host = follow(survey, latest);
        uint64_t instance = cursor_u64(&rows.row);
        int64_t start_ns = read_moment(&rows.row);
        if (instance != 0) {
            note_run(runs, instance, start_ns, latest);
        }
        host->coverage.batches += cursor_u64(&rows.row);

        int64_t offset_start_ns = read_moment(&rows.row);
        int64_t offset_ns = cursor_signed(&rows.row, sizeof offset_ns);
        if (offset_start_ns > host->offset_start_ns) {
            host->offset_start_ns = offset_start_ns;
            host->coverage.clock_offset_ns = offset_ns;
        }
        read_events(survey, &rows.row, host);
        read_notices(survey, &rows.row, host);
        ids_add(snapshot->host_infos, latest.host_info);
    }
    find_shared_names(survey, runs);
    ids_sort(snapshot->host_infos);
    cluster_dictionary_load(snapshot->dictionary, ENTRY_HOST_INFO, snapshot->host_infos);
}

// The metadata tell of hosts that fell silent before the range and have stayed so. Gives whether
// any other has nothing in the range.
static bool cover_departed_hosts(Survey *survey)
{
    ClusterSnapshot *snapshot = survey->snapshot;
    g_autoptr(GArray) hosts = cluster_store_hosts(snapshot->store, snapshot->metadata);
    bool has_gaps = false;

    for (size_t i = 0; i < hosts->len; i++) {
        Latest latest = g_array_index(hosts, Latest, i);
        HostInfo host_info = cluster_dictionary_host_info(snapshot->dictionary, latest.host_info);
        bool is_kept = filter_keeps_host_info(&snapshot->filter, &host_info);
        if (is_kept && latest.start_ns < snapshot->plan.since_ns) {
            follow(survey, latest);
        } else if (is_kept) {
            has_gaps |= tuple_table_find(survey->hosts, &latest.host) == NULL;
        }
    }
    return has_gaps;
}

static void look_back(Survey *survey)
{
    ClusterSnapshot *snapshot = survey->snapshot;
    Plan before = plan_look_back(&snapshot->plan);
    g_autoptr(Ids) host_infos = ids_new();
    g_auto(Rows) rows = cluster_query(
        snapshot->cluster, "SELECT " LATEST_COLUMNS " FROM windows@ WHERE %s GROUP BY host, origin",
        snapshot_plan_sql(snapshot, &before));

    while (rows_next(&rows)) {
        ids_add(host_infos, follow(survey, latest_read(&rows.row))->latest.host_info);
    }
    cluster_dictionary_load(snapshot->dictionary, ENTRY_HOST_INFO, host_infos);
}

static int compare_earliest_first(const void *a, const void *b)
{
    const MetadataRow *first = a;
    const MetadataRow *second = b;

    return (first->rank < second->rank) - (first->rank > second->rank);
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

static void count_drops(Survey *survey)
{
    const Plan *plan = &survey->snapshot->plan;
    g_autoptr(GArray) drops =
        g_array_copy((GArray *)metadata_of(survey->snapshot->metadata, METADATA_DROPS));
    g_autoptr(TupleTable) totals = TUPLE_TABLE_NEW(SpoolTotal);

    g_array_sort(drops, compare_earliest_first);
    for (size_t i = 0; i < drops->len; i++) {
        const MetadataRow *drop = &g_array_index(drops, MetadataRow, i);
        uint64_t id = metadata_row_number(drop, 2);
        uint64_t count =
            newly_dropped(totals, metadata_row_number(drop, 0), metadata_row_number(drop, 1), id);
        int64_t start_ns = earliness((int64_t)MIN(drop->rank, END_OF_TIME_NS));
        HostEntry *host = tuple_table_find(survey->hosts, &id);
        if (host != NULL && host->coverage.batches > 0 && start_ns >= plan->since_ns &&
            start_ns < plan->until_ns) {
            host->coverage.dropped_batches += count;
        }
    }
}

static void list_hosts(Survey *survey)
{
    ClusterSnapshot *snapshot = survey->snapshot;

    for (uint32_t i = 0; i < tuple_table_count(survey->hosts); i++) {
        HostEntry *entry = tuple_table_at(survey->hosts, i);
        HostCoverage *host = &entry->coverage;
        HostInfo *host_info = arena_alloc(snapshot->arena, sizeof *host_info);
        *host_info = cluster_dictionary_host_info(snapshot->dictionary, entry->latest.host_info);
        host->host_info = host_info;
        cluster_dictionary_invent(snapshot->dictionary, ENTRY_NAME, &host_info->host,
                                  1); // which spares asking for it
        host->last_start_ns = entry->latest.start_ns;
        host->last_end_ns = entry->latest.end_ns;
        host->interval_ns = entry->latest.interval_ns;
        host->is_retired = metadata_find(snapshot->metadata, METADATA_RETIRED, entry->key)->rank >
                           metadata_find(snapshot->metadata, METADATA_HOST, entry->key)->rank;
        g_array_append_vals(snapshot->base.coverage.hosts, host, 1);
    }
}

static void load_subjects(Survey *survey, const TupleTable *subjects, EntryKind sort)
{
    g_autoptr(Ids) ids = ids_new();

    for (uint32_t i = 0; i < tuple_table_count(subjects); i++) {
        ids_add(ids, ((const Subject *)tuple_table_at(subjects, i))->key);
    }
    cluster_dictionary_load(survey->snapshot->dictionary, sort, ids);
}

static void list_events(Survey *survey)
{
    load_subjects(survey, survey->events, ENTRY_EVENT);
    for (uint32_t i = 0; i < tuple_table_count(survey->events); i++) {
        Subject *subject = tuple_table_at(survey->events, i);
        const char *const *parts =
            cluster_dictionary_parts(survey->snapshot->dictionary, ENTRY_EVENT, subject->key);
        subject->event.id = subject->key;
        subject->event.name = parts[0];
        subject->event.unit = parts[1];
        g_array_append_val(survey->snapshot->base.coverage.events, subject->event);
    }
}

static void list_notices(Survey *survey)
{
    load_subjects(survey, survey->notices, ENTRY_NAME);
    for (uint32_t i = 0; i < tuple_table_count(survey->notices); i++) {
        const Subject *subject = tuple_table_at(survey->notices, i);
        g_autoptr(Ids) hosts = subject->hosts;
        NoticeCoverage notice = {
            cluster_dictionary_parts(survey->snapshot->dictionary, ENTRY_NAME, subject->key)[0],
            g_ptr_array_new()};
        ids_sort(hosts);
        for (size_t j = 0; j < hosts->len; j++) {
            const HostEntry *host = tuple_table_find(survey->hosts, &(uint64_t){ids_at(hosts, j)});
            g_ptr_array_add(notice.hosts, (char *)host->coverage.host_info->host);
        }
        g_array_append_val(survey->snapshot->base.coverage.notices, notice);
    }
}

void snapshot_survey(ClusterSnapshot *snapshot)
{
    g_autoptr(TupleTable) hosts = TUPLE_TABLE_NEW(HostEntry);
    g_autoptr(TupleTable) events = TUPLE_TABLE_NEW(Subject);
    g_autoptr(TupleTable) notices = TUPLE_TABLE_NEW(Subject);
    Survey survey = {snapshot, hosts, events, notices};

    cover_windows(&survey);
    if (snapshot->plan.capture == 0) {
        if (cover_departed_hosts(&survey)) {
            look_back(&survey);
        }
        count_drops(&survey);
    }
    list_hosts(&survey);
    list_events(&survey);
    list_notices(&survey);
    coverage_sort(&snapshot->base.coverage);
}
