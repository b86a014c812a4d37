#include "query/notices.h"

#include "base/string_table.h"
#include "base/text.h"
#include "model/cgroup_path.h"
#include "store/filter.h"
#include "store/notices.h"

enum {
    NOTICES_MAX = 64
};

// A store keeps a task's thread and its program in separate entries. A notice concerns the query
// if both are selected for one executable on one host.
enum {
    THREAD_SELECTED = 1,
    PROGRAM_SELECTED = 2,
    TASK_SELECTED = THREAD_SELECTED | PROGRAM_SELECTED,
};

// All the entries that have one text.
typedef struct {
    const char *text;
    GHashTable *hosts;     // a set of names
    GHashTable *processes; // the same
} Topic;

typedef struct {
    ReplyBuilder *builder;
    Arena *arena;
    GArray *topics; // in the order of `texts`
    StringTable *texts;
    GHashTable *selected; // those flags, by text, host and executable

    // Notices have no pids. So with such a selector, these are the names of what it selects.
    GHashTable *threads; // NULL without one
    GHashTable *programs;
} Gathering;

// Names have no NUL, but may have any other character.
static char *join_key(const char *first, const char *second, const char *third)
{
    return g_strdup_printf("%zu %zu %s%s%s", strlen(first), strlen(second), first, second, third);
}

static bool has_key(GHashTable *set, const char *first, const char *second, const char *third)
{
    g_autofree char *key = join_key(first, second, third);

    return g_hash_table_contains(set, key);
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool find_selected_tasks(Gathering *gathering, GError **error)
{
    static const SortKey keys[] = {
        {KEY_HOST, SCOPE_BATCH},
        {KEY_EXE, SCOPE_TASK},
        {KEY_COMM, SCOPE_TASK},
        {KEY_CGROUP, SCOPE_TASK},
    };
    const Grouping grouping = {.keys = keys, .key_count = G_N_ELEMENTS(keys)};
    const GArray *events = gathering->builder->coverage->events;

    gathering->threads = new_table();
    gathering->programs = new_table();
    for (size_t i = 0; i < events->len && g_array_index(events, EventCoverage, i).samples > 0;
         i++) {
        SampleTotal total;
        g_autoptr(GArray) rows =
            snapshot_rows(gathering->builder->snapshot, &g_array_index(events, EventCoverage, i),
                          &grouping, &total, error);
        if (rows == NULL) {
            return false;
        }
        for (size_t j = 0; j < rows->len; j++) {
            const char **cells = g_array_index(rows, SampleRow, j).cells;
            g_hash_table_add(gathering->threads, join_key(cells[0], cells[1], cells[2]));
            g_hash_table_add(gathering->programs, join_key(cells[0], cells[1], cells[3]));
        }
    }
    return true;
}

static unsigned select_by_names(const Filter *filter, const TaskInfo *task)
{
    g_autofree char *container = cgroup_path_container(task->cgroup);
    g_autofree char *unit = cgroup_path_unit(task->cgroup);
    const char *values[KEY_COUNT] = {
        [KEY_COMM] = task->comm,     [KEY_EXE] = task->exe,       [KEY_BUILD_ID] = task->build_id,
        [KEY_CGROUP] = task->cgroup, [KEY_CONTAINER] = container, [KEY_UNIT] = unit,
    };

    return (filter_keeps(filter, KEY_BIT(KEY_COMM), values) ? THREAD_SELECTED : 0) |
           (filter_keeps(filter, PROGRAM_KEYS, values) ? PROGRAM_SELECTED : 0);
}

static unsigned select_by_ids(const Gathering *gathering, const char *host, const TaskInfo *task)
{
    if (gathering->threads == NULL) {
        return TASK_SELECTED;
    }
    return (has_key(gathering->threads, host, task->exe, task->comm) ? THREAD_SELECTED : 0) |
           (has_key(gathering->programs, host, task->exe, task->cgroup) ? PROGRAM_SELECTED : 0);
}

// Whether the entries so far, with one that has these flags, make the notice concern the query.
static bool completes_selection(Gathering *gathering, const Notice *notice, const char *host,
                                unsigned flags)
{
    char *key = join_key(notice->text, host, notice->task.exe);

    flags |= GPOINTER_TO_UINT(g_hash_table_lookup(gathering->selected, key));
    g_hash_table_replace(gathering->selected, key, GUINT_TO_POINTER(flags));
    return flags == TASK_SELECTED;
}

static void add_to_topic(Gathering *gathering, const Notice *notice, const char *host)
{
    uint32_t index = string_table_intern(gathering->texts, notice->text) - 1;

    if (index == gathering->topics->len) {
        Topic topic = {notice->text, new_table(), new_table()};
        g_array_append_val(gathering->topics, topic);
    }
    Topic *topic = &g_array_index(gathering->topics, Topic, index);
    g_hash_table_add(topic->hosts, g_strdup(host));
    if (notice->is_of_task && (*notice->task.exe != '\0' || *notice->task.comm != '\0')) {
        const TaskInfo *task = &notice->task;
        g_hash_table_add(topic->processes, g_strdup(*task->exe != '\0' ? task->exe : task->comm));
    }
}

static bool gather_entry(Gathering *gathering, const NoticeCoverage *entry, GError **error)
{
    const Filter *filter = &gathering->builder->parsed->filter;
    Notice notice = notice_read(entry->text, gathering->arena);
    bool needs_ids = notice.is_of_task && (keys_of_filter(filter) & THREAD_KEYS) != 0;

    if (needs_ids && gathering->threads == NULL && !find_selected_tasks(gathering, error)) {
        return false;
    }
    unsigned by_names = notice.is_of_task ? select_by_names(filter, &notice.task) : TASK_SELECTED;
    for (size_t i = 0; i < entry->hosts->len && by_names != 0 && *notice.text != '\0'; i++) {
        const char *host = entry->hosts->pdata[i];
        unsigned flags =
            needs_ids ? by_names & select_by_ids(gathering, host, &notice.task) : by_names;
        if (!notice.is_of_task ||
            (flags != 0 && completes_selection(gathering, &notice, host, flags))) {
            add_to_topic(gathering, &notice, host);
        }
    }
    return true;
}

static const char *list_sorted(ReplyBuilder *builder, GHashTable *set)
{
    guint count = 0;
    void **names = g_hash_table_get_keys_as_array(set, &count);
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(count);

    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(sorted, names[i]);
    }
    g_free(names);
    g_ptr_array_sort(sorted, text_compare);
    return reply_list(builder, sorted);
}

// "TEXT (in java, node; on web1)". The hosts are named unless all of the reply's said it.
static void pass_on_topic(ReplyBuilder *builder, const Topic *topic)
{
    g_autoptr(GString) where = g_string_new(NULL);

    if (g_hash_table_size(topic->processes) > 0) {
        g_string_append_printf(where, "in %s", list_sorted(builder, topic->processes));
    }
    if (g_hash_table_size(topic->hosts) != builder->reply->n_hosts) {
        g_string_append_printf(where, "%son %s", where->len > 0 ? "; " : "",
                               list_sorted(builder, topic->hosts));
    }
    if (where->len > 0) {
        reply_notice(builder, "%s (%s)", topic->text, where->str);
    } else {
        reply_notice(builder, "%s", topic->text);
    }
}

static void topic_clear(void *data)
{
    Topic *topic = data;

    g_hash_table_unref(topic->hosts);
    g_hash_table_unref(topic->processes);
}

static void gathering_clear(Gathering *gathering)
{
    g_clear_pointer(&gathering->programs, g_hash_table_unref);
    g_clear_pointer(&gathering->threads, g_hash_table_unref);
    g_hash_table_unref(gathering->selected);
    string_table_free(gathering->texts);
    g_array_unref(gathering->topics);
    arena_free(gathering->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gathering, gathering_clear)

bool reply_pass_on_notices(ReplyBuilder *builder, GError **error)
{
    const GArray *entries = builder->coverage->notices;
    GArray *topics = g_array_new(false, false, sizeof(Topic));
    g_auto(Gathering) gathering = {
        .builder = builder,
        .arena = arena_new(),
        .topics = topics,
        .texts = string_table_new(),
        .selected = new_table(),
    };

    g_array_set_clear_func(topics, topic_clear);
    for (size_t i = 0; i < entries->len; i++) {
        if (!gather_entry(&gathering, &g_array_index(entries, NoticeCoverage, i), error)) {
            return false;
        }
    }
    for (size_t i = 0; i < MIN(topics->len, NOTICES_MAX); i++) {
        pass_on_topic(builder, &g_array_index(topics, Topic, i));
    }
    if (topics->len > NOTICES_MAX) {
        reply_notice(builder, "%u more notices are left out; select fewer hosts to see them",
                     topics->len - NOTICES_MAX);
    }
    return true;
}
