// The snapshot is first opened as if no process had the labels, which is nearly always so.
#include "query/process_labels.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "store/filter.h"
#include "store/read/key_planning.h"

enum {
    HOSTS_LISTED_MAX = 5
};

static const Globs any_host = {(char *const[]){"*"}, 1};

typedef struct {
    ParsedQuery *parsed;
    Store *store;
    Arena *arena;
    GPtrArray *labels; // the SortKey of each label by which the query selects or groups

    // The query's filter with only the conditions on hosts and labels, and room for one more.
    Filter of_hosts;
    Condition conditions[CONDITIONS_MAX + 1];
} LabelPlanner;

static void add_once(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL)) {
        g_ptr_array_add(texts, g_strdup(text));
    }
}

static void list_labels(LabelPlanner *planner)
{
    ParsedQuery *parsed = planner->parsed;

    planner->of_hosts = parsed->filter;
    planner->of_hosts.conditions = planner->conditions;
    planner->of_hosts.condition_count = planner->of_hosts.focus.count = 0;
    for (size_t i = 0; i < parsed->filter.condition_count; i++) {
        Condition *condition = &parsed->conditions[i];
        if (condition->key.scope == SCOPE_BATCH) {
            planner->conditions[planner->of_hosts.condition_count++] = *condition;
        }
        if (condition->key.id == KEY_LABEL) {
            g_ptr_array_add(planner->labels, &condition->key);
        }
    }
    for (size_t i = 0; i < parsed->grouping.key_count; i++) {
        if (parsed->keys[i].id == KEY_LABEL) {
            g_ptr_array_add(planner->labels, &parsed->keys[i]);
        }
    }
}

static bool has_any_label(const LabelPlanner *planner, const HostInfo *host_info)
{
    for (size_t i = 0; i < planner->labels->len; i++) {
        if (host_info_has_process_label(host_info, ((SortKey *)planner->labels->pdata[i])->name)) {
            return true;
        }
    }
    return false;
}

// Each HostInfo whose processes have one of the labels. Those of silent hosts count too.
static GPtrArray *find_labelled(const LabelPlanner *planner, const Coverage *coverage)
{
    GPtrArray *found = g_ptr_array_new();

    for (size_t i = 0; i < coverage->host_infos->len; i++) {
        if (has_any_label(planner, coverage->host_infos->pdata[i])) {
            g_ptr_array_add(found, coverage->host_infos->pdata[i]);
        }
    }
    for (size_t i = 0; i < coverage->hosts->len; i++) {
        const HostInfo *host_info = g_array_index(coverage->hosts, HostCoverage, i).host_info;
        if (has_any_label(planner, host_info)) {
            g_ptr_array_add(found, (HostInfo *)host_info);
        }
    }
    return found;
}

// Names the hosts whose processes had the labels before `cutoff_ns`, if there are any.
static bool describe_expiry(const LabelPlanner *planner, int64_t cutoff_ns, char **caveat,
                            GError **error)
{
    Filter before = planner->of_hosts;

    before.until_ns = MIN(before.until_ns, cutoff_ns);
    g_autoptr(Snapshot) snapshot = snapshot_open(planner->store, &before, &(Grouping){0}, error);
    if (snapshot == NULL) {
        return false;
    }
    const GPtrArray *host_infos = snapshot_coverage(snapshot)->host_infos;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < host_infos->len; i++) {
        if (has_any_label(planner, host_infos->pdata[i])) {
            add_once(hosts, ((const HostInfo *)host_infos->pdata[i])->host);
        }
    }
    if (hosts->len > 0) {
        g_ptr_array_sort(hosts, text_compare);
        g_autofree char *list = text_summary((char **)hosts->pdata, hosts->len, HOSTS_LISTED_MAX);
        *caveat = arena_printf(planner->arena,
                               "the labels of the processes on %s before %s have expired (tier "
                               "1h), so those samples count under their host's labels",
                               list, moment_format(cutoff_ns).text);
    }
    return true;
}

static void add_host_glob(Globs *globs, const char *host, Arena *arena)
{
    g_autofree char *glob = text_escape_glob(host);
    char **items = arena_grow(arena, (char **)globs->items, globs->count, sizeof *items);

    items[globs->count++] = arena_strdup(arena, glob);
    globs->items = items;
}

static void make_label_of_processes(SortKey *key, Filter *filter)
{
    key->scope = SCOPE_TASK;
    filter->prefers_stacks = true;
}

// Sets the query's label_hosts to those candidates of which some sample meets the conditions.
static bool keep_matching_hosts(LabelPlanner *planner, Globs candidates, GError **error)
{
    Filter filter = planner->of_hosts;
    Grouping by_host = {sort_key_of(KEY_HOST), 1};

    for (size_t i = 0; i < filter.condition_count; i++) {
        if (planner->conditions[i].key.id == KEY_LABEL) {
            make_label_of_processes(&planner->conditions[i].key, &filter);
        }
    }
    planner->conditions[filter.condition_count++] = (Condition){*by_host.keys, candidates};

    g_autoptr(Snapshot) snapshot = snapshot_open(planner->store, &filter, &by_host, error);
    const GArray *events = snapshot != NULL ? snapshot_coverage(snapshot)->events : NULL;
    for (size_t i = 0; events != NULL && i < events->len; i++) {
        g_autoptr(GArray) rows = snapshot_rows(snapshot, &g_array_index(events, EventCoverage, i),
                                               &by_host, &(SampleTotal){0}, error);
        if (rows == NULL) {
            return false;
        }
        for (size_t j = 0; j < rows->len; j++) {
            add_host_glob(&planner->parsed->filter.label_hosts,
                          g_array_index(rows, SampleRow, j).cells[0], planner->arena);
        }
    }
    return snapshot != NULL;
}

static bool choose_hosts(LabelPlanner *planner, const Coverage *coverage, const GPtrArray *labelled,
                         GError **error)
{
    Globs candidates = {0};

    planner->of_hosts.since_ns = MAX(coverage->since_ns, coverage->stacks_since_ns);
    for (size_t i = 0; i < labelled->len; i++) {
        const HostInfo *host_info = labelled->pdata[i];
        if (!filter_keeps_host_info(&planner->parsed->filter, host_info)) {
            add_host_glob(&candidates, host_info->host, planner->arena);
        }
    }
    return candidates.count == 0 || planner->of_hosts.since_ns >= planner->of_hosts.until_ns ||
           keep_matching_hosts(planner, candidates, error);
}

// Changes the query's filter and keys. `*caveat` stays NULL if nothing has expired.
static bool plan_labels(LabelPlanner *planner, const Coverage *coverage, const GPtrArray *labelled,
                        char **caveat, GError **error)
{
    Filter *filter = &planner->parsed->filter;

    planner->of_hosts.since_ns = coverage->since_ns;
    if ((coverage->since_ns < coverage->stacks_since_ns &&
         !describe_expiry(planner, coverage->stacks_since_ns, caveat, error)) ||
        !choose_hosts(planner, coverage, labelled, error)) {
        return false;
    }
    for (size_t i = 0; i < labelled->len && coverage->until_ns > coverage->stacks_since_ns; i++) {
        bool is_kept = filter_keeps_host_info(filter, labelled->pdata[i]);
        for (size_t j = 0; is_kept && j < planner->labels->len; j++) {
            SortKey *key = planner->labels->pdata[j];
            if (host_info_has_process_label(labelled->pdata[i], key->name)) {
                make_label_of_processes(key, filter);
            }
        }
    }
    return true;
}

static Snapshot *open_planned(ParsedQuery *parsed, Store *store, GError **error)
{
    return snapshot_open_planning_keys(store, &parsed->filter, &parsed->grouping, error);
}

Snapshot *process_labels_open_snapshot(ParsedQuery *parsed, Store *store, Arena *arena,
                                       GError **error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    LabelPlanner planner = {parsed, store, arena, labels};
    Grouping asked = parsed->grouping;
    char *caveat = NULL;

    parsed->filter.label_hosts = any_host;
    list_labels(&planner);
    g_autoptr(Snapshot) snapshot = open_planned(parsed, store, error);
    parsed->filter.label_hosts = (Globs){0};
    if (snapshot == NULL) {
        return NULL;
    }
    g_autoptr(GPtrArray) labelled = find_labelled(&planner, snapshot_coverage(snapshot));
    if (labelled->len == 0) {
        return g_steal_pointer(&snapshot);
    }
    if (!plan_labels(&planner, snapshot_coverage(snapshot), labelled, &caveat, error)) {
        return NULL;
    }
    snapshot_close(snapshot);
    parsed->grouping = asked;
    snapshot = open_planned(parsed, store, error);
    if (snapshot != NULL && caveat != NULL) {
        if (snapshot_coverage(snapshot)->host_infos->len == 0) {
            error_set(error, ERROR_NO_DATA, "nothing matches: %s\nhint: choose a later range",
                      caveat);
            return NULL;
        }
        g_ptr_array_add(snapshot_coverage(snapshot)->caveats, g_strdup(caveat));
    }
    return g_steal_pointer(&snapshot);
}
