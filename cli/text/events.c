#include "cli/text/events.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/text/header.h"
#include "cli/text/table.h"
#include "collect/perf/catalog.h"
#include "formats/json/events.h"
#include "formats/json/json.h"
#include "query/reply/event_support.h"

static void print_catalog_json(const Printer *printer, const GArray *entries)
{
    json_t *events = json_array();

    for (guint i = 0; i < entries->len; i++) {
        const CatalogEntry *entry = &g_array_index(entries, CatalogEntry, i);
        json_array_append_new(events,
                              json_pack("{so ss sb sb}", "event", json_name(entry->name), "kind",
                                        entry->kind, "can_sample", entry->ability == ABILITY_SAMPLE,
                                        "user_only", entry->is_user_only));
    }
    json_t *object = json_local_members("this machine", clock_wall_ns());
    json_put(object, "events", events);
    json_print(printer->file, object);
}

void render_catalog(Printer *printer, const GArray *entries)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    if (printer->format == FORMAT_JSON) {
        return print_catalog_json(printer, entries);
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

static void add_support_row(Table *table, const EventSupport *support)
{
    const GPtrArray *lacking = support->hosts[SUPPORT_MISSING];
    g_autofree char *names = text_summary((char **)lacking->pdata, lacking->len, 5);

    table_add_name(table, support->event);
    for (size_t kind = 0; kind < SUPPORT_KIND_COUNT; kind++) {
        table_add_count(table, support->hosts[kind]->len);
    }
    table_add_word(table, names);
}

static void print_support_table(Printer *printer, const QueryResult *result,
                                const GPtrArray *events)
{
    static const char *const headings[] = {"Counted on", "Sampled on", "Not supported on"};
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);

    table_add_column(table, (Column){"event", "Event", COLUMN_NAME});
    for (size_t kind = 0; kind < SUPPORT_KIND_COUNT; kind++) {
        table_add_column(table, (Column){support_kind_names[kind], headings[kind]});
    }
    table_add_column(table, (Column){NULL, "Which", COLUMN_NAME});
    for (size_t i = 0; i < events->len; i++) {
        add_support_row(table, events->pdata[i]);
    }
    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    printer_blank_comment(printer);
    table_print(table);
}

bool render_stored_events(Printer *printer, const QueryResult *result, const char *glob,
                          uint32_t top)
{
    g_autoptr(GPtrArray) events = event_support_list(result->reply, glob, top);

    if (events->len == 0) {
        return false;
    }
    if (printer->format == FORMAT_JSON) {
        json_write_events(printer->file, result, events);
    } else {
        print_support_table(printer, result, events);
    }
    return true;
}
