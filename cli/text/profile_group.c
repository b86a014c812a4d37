#include "base/cursor.h"
#include "base/string_table.h"
#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "cli/text/profile.h"

// The rows of all events that have the same cells.
typedef struct {
    const Pfleet__Row *any;
    bool shown;                  // for at least one event
    const Pfleet__Row *events[]; // NULL where an event has no such row
} JoinedRow;

static uint32_t identify(StringTable *identities, const Pfleet__Row *row)
{
    g_autoptr(GString) identity = g_string_new(NULL);

    put_varint(identity, row->kind);
    for (size_t i = 0; i < row->n_cells; i++) {
        put_string(identity, row->cells[i]);
    }
    return string_table_intern_bytes(identities, identity->str, identity->len);
}

static GPtrArray *join_rows(const Pfleet__Reply *reply, const ProfileStyle *style)
{
    g_autoptr(StringTable) identities = string_table_new();
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    size_t line_size = sizeof(JoinedRow) + reply->n_profiles * sizeof(Pfleet__Row *);

    for (size_t event = 0; event < reply->n_profiles; event++) {
        const Pfleet__Profile *profile = reply->profiles[event];
        for (size_t i = 0; i < profile->n_rows; i++) {
            uint32_t number = identify(identities, profile->rows[i]);
            if (number > lines->len) {
                g_ptr_array_add(lines, g_malloc0(line_size));
            }
            JoinedRow *line = lines->pdata[number - 1];
            line->any = line->events[event] = profile->rows[i];
            line->shown |= profile_shows(profile, profile->rows[i], style);
        }
    }
    return lines;
}

static void add_event_columns(Table *table, const char *event, const ProfileStyle *style)
{
    table_add_column(table, (Column){NULL, event, COLUMN_HEAT});
    table_add_column(table, (Column){NULL, style->children ? "Self" : NULL, COLUMN_HEAT});
    table_add_column(table, (Column){NULL, style->samples ? "Samples" : NULL});
}

static void add_event_cells(Table *table, const Pfleet__Profile *profile, const Pfleet__Row *row,
                            const ProfileStyle *style)
{
    static const Pfleet__Amount nothing = PFLEET__AMOUNT__INIT;
    const Pfleet__Amount *self = row != NULL ? row->self : &nothing;
    const Pfleet__Amount *ranked = row != NULL && style->children ? row->children : self;

    table_add_percent(table, profile_percent(profile, ranked));
    table_add_percent(table, profile_percent(profile, self));
    table_add_word(table, sum_format(self->samples).text);
}

void render_profile_group(Printer *printer, const QueryResult *result, const ProfileStyle *style)
{
    const Pfleet__Reply *reply = result->reply;
    g_autoptr(GPtrArray) lines = join_rows(reply, style);
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);
    size_t rows_left = style->top > 0 ? style->top : SIZE_MAX;

    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    for (size_t event = 0; event < reply->n_profiles; event++) {
        profile_print_summary(printer, reply->profiles[event]);
        add_event_columns(table, reply->profiles[event]->event, style);
    }
    table_add_key_columns(table, reply);
    for (size_t i = 0; i < lines->len && rows_left > 0; i++) {
        const JoinedRow *line = lines->pdata[i];
        if (!line->shown) {
            continue;
        }
        for (size_t event = 0; event < reply->n_profiles; event++) {
            add_event_cells(table, reply->profiles[event], line->events[event], style);
        }
        table_add_key_cells(table, reply, line->any->cells, &line->any->kind);
        rows_left--;
    }
    profile_print_table(printer, table, style);
}
