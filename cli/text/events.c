#include "cli/text/events.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/perf/catalog.h"
#include "formats/json/json.h"

static void print_catalog_json(const Canvas *canvas, const GArray *entries)
{
    json_t *events = json_array();

    for (guint i = 0; i < entries->len; i++) {
        const CatalogEntry *entry = &g_array_index(entries, CatalogEntry, i);
        json_array_append_new(events,
                              json_pack("{so ss sb sb}", "event", json_name(entry->name), "kind",
                                        entry->kind, "can_sample", entry->ability == ABILITY_SAMPLE,
                                        "user_only", entry->is_user_only));
    }
    json_t *object = json_local_answer("this machine", clock_wall_ns());
    json_put(object, "events", events);
    json_print(canvas, object);
}

void render_catalog(Canvas *canvas, const GArray *entries)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_PLAIN);

    if (canvas->format == FORMAT_JSON) {
        return print_catalog_json(canvas, entries);
    }
    table_add_column(table, (Column){"event", "Event", COLUMN_NAME});
    table_add_column(table, (Column){"kind", "Kind", COLUMN_WORD});
    table_add_column(table, (Column){"use", "Use", COLUMN_WORD});
    for (guint i = 0; i < entries->len; i++) {
        const CatalogEntry *entry = &g_array_index(entries, CatalogEntry, i);
        table_add_name(table, entry->name);
        table_add_word(table, entry->kind);
        const char *use = entry->ability != ABILITY_SAMPLE      ? "count"
                          : strcmp(entry->name, "off-cpu") == 0 ? "sample"
                                                                : "count or sample";
        table_add_word(table,
                       short_printf("%s%s", use, entry->is_user_only ? " (user space)" : "").text);
    }
    table_print(table);
}

typedef enum {
    HOSTS_COUNTING,
    HOSTS_SAMPLING,
    HOSTS_UNSUPPORTED,
    HOSTS_KIND_COUNT,
} HostsKind;

// The names belong to the reply.
typedef struct {
    GPtrArray *hosts[HOSTS_KIND_COUNT];
} Support;

static void free_support(void *pointer)
{
    Support *support = pointer;

    for (size_t kind = 0; kind < HOSTS_KIND_COUNT; kind++) {
        g_ptr_array_unref(support->hosts[kind]);
    }
    g_free(support);
}

static void add_host(GTree *by_event, char *event, HostsKind kind, char *host)
{
    Support *support = g_tree_lookup(by_event, event);

    if (support == NULL) {
        support = g_new(Support, 1);
        for (size_t i = 0; i < HOSTS_KIND_COUNT; i++) {
            support->hosts[i] = g_ptr_array_new();
        }
        g_tree_insert(by_event, event, support);
    }
    g_ptr_array_add(support->hosts[kind], host);
}

static int compare_names(const void *a, const void *b, void *unused)
{
    return strcmp(a, b);
}

static GTree *gather_support(const Pfleet__Reply *reply, const char *glob)
{
    GTree *by_event = g_tree_new_full(compare_names, NULL, NULL, free_support);

    for (size_t i = 0; i < reply->n_counters; i++) {
        const Pfleet__CounterTable *table = reply->counters[i];
        for (size_t j = 0;
             j < table->n_rows && !table->estimated && text_matches(glob, table->event); j++) {
            bool is_supported = table->rows[j]->status != PFLEET__STATUS__NOT_SUPPORTED;
            add_host(by_event, table->event, is_supported ? HOSTS_COUNTING : HOSTS_UNSUPPORTED,
                     table->rows[j]->cells[0]);
        }
    }
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        for (size_t j = 0; j < profile->n_rows && text_matches(glob, profile->event); j++) {
            add_host(by_event, profile->event, HOSTS_SAMPLING, profile->rows[j]->cells[0]);
        }
    }
    return by_event;
}

static const Column host_columns[HOSTS_KIND_COUNT] = {
    {"counted_hosts", "Counted on"},
    {"sampled_hosts", "Sampled on"},
    {"unsupported_hosts", "Not supported on"},
};

static gboolean add_json_event(void *event, void *pointer, void *events)
{
    const Support *support = pointer;
    json_t *object = json_object();

    json_put(object, "event", json_name(event));
    for (size_t kind = 0; kind < HOSTS_KIND_COUNT; kind++) {
        json_put(object, host_columns[kind].name,
                 json_names((char **)support->hosts[kind]->pdata, support->hosts[kind]->len));
    }
    json_array_append_new(events, object);
    return false;
}

static gboolean add_table_row(void *event, void *pointer, void *table)
{
    const Support *support = pointer;
    const GPtrArray *lacking = support->hosts[HOSTS_UNSUPPORTED];
    g_autofree char *names = text_summary((char **)lacking->pdata, lacking->len, 5);

    table_add_name(table, event);
    for (size_t kind = 0; kind < HOSTS_KIND_COUNT; kind++) {
        table_add_count(table, support->hosts[kind]->len);
    }
    table_add_word(table, names);
    return false;
}

bool render_stored_events(Canvas *canvas, const Answer *answer, const char *glob, uint32_t top)
{
    g_autoptr(GTree) by_event = gather_support(answer->reply, glob);
    g_autoptr(Table) table = table_new(canvas, TABLE_PLAIN);

    if (g_tree_nnodes(by_event) == 0) {
        return false;
    }
    while (top > 0 && (uint32_t)g_tree_nnodes(by_event) > top) {
        g_tree_remove(by_event, g_tree_node_key(g_tree_node_last(by_event)));
    }
    if (canvas->format == FORMAT_JSON) {
        json_t *events = json_array();
        g_tree_foreach(by_event, add_json_event, events);
        json_print_answer(canvas, answer, "events", events);
        return true;
    }
    table_add_column(table, (Column){"event", "Event", COLUMN_NAME});
    for (size_t kind = 0; kind < HOSTS_KIND_COUNT; kind++) {
        table_add_column(table, host_columns[kind]);
    }
    table_add_column(table, (Column){NULL, "Which", COLUMN_NAME});
    g_tree_foreach(by_event, add_table_row, table);
    answer_print_source(canvas, answer);
    answer_print_hosts(canvas, answer, NULL);
    canvas_blank_comment(canvas);
    table_print(table);
    return true;
}
