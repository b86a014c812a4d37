#include "cli/text/profile.h"

#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "formats/json/profiles.h"

void profile_print_summary(const Printer *printer, const Pfleet__Profile *profile)
{
    g_autofree char *summary = profile_describe(profile);

    printer_next_section(printer);
    printer_comment(printer, "Samples: %s", summary);
}

void profile_print_table(Printer *printer, Table *table, const ProfileStyle *style)
{
    printer_blank_comment(printer);
    table_print(table);
    if (table_is_empty(table) && style->percent_limit > 0) {
        printer_comment(printer, "No row reaches %g%%; lower --percent-limit to see some.",
                        style->percent_limit);
    }
}

static void add_columns(Table *table, const Pfleet__Reply *reply, const Pfleet__Profile *profile,
                        const ProfileStyle *style)
{
    table_add_column(table, (Column){"event"});
    if (style->children) {
        table_add_column(table, (Column){"children_percent", "Children", COLUMN_HEAT});
    }
    table_add_column(table,
                     (Column){"percent", style->children ? "Self" : "Overhead", COLUMN_HEAT, 8});
    table_add_column(
        table, (Column){"cores", profile_has_cores(profile) ? load_heading(profile->event) : NULL,
                        COLUMN_NUMBER, 6});
    table_add_column(table, (Column){"samples", style->samples ? "Samples" : NULL});
    table_add_column(table, (Column){"period", profile->is_gauge ? "Level" : NULL});
    table_add_key_columns(table, reply);
    table_add_meaning_column(table, reply);
}

static void add_row(Table *table, const Pfleet__Reply *reply, const Pfleet__Profile *profile,
                    const Pfleet__Row *row, const ProfileStyle *style)
{
    table_add_name(table, profile->event);
    if (style->children) {
        table_add_percent(table, profile_percent(profile, row->children));
    }
    table_add_percent(table, profile_percent(profile, row->self));
    table_add_cores(table, profile_row_cores(profile, row, style));
    table_add_word(table, sum_format(row->self->samples).text);
    table_add_count(table, wide_value(row->self->weight));
    table_add_key_cells(table, reply, row->cells, &row->kind);
    table_add_meaning_cell(table, profile->meaning);
}

static void print_profile(Printer *printer, const Pfleet__Reply *reply,
                          const Pfleet__Profile *profile, const ProfileStyle *style)
{
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);
    size_t count = profile_count_shown(profile, style);

    add_columns(table, reply, profile, style);
    for (size_t i = 0; i < count; i++) {
        add_row(table, reply, profile, profile->rows[i], style);
    }
    profile_print_summary(printer, profile);
    profile_print_table(printer, table, style);
}

void render_profiles(Printer *printer, const QueryResult *result, const ProfileStyle *style)
{
    const Pfleet__Reply *reply = result->reply;

    if (printer->format == FORMAT_JSON) {
        json_write_profiles(printer->file, result, style);
        return;
    }
    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        print_profile(printer, reply, reply->profiles[i], style);
    }
}
