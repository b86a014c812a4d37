#include "cli/text/columns.h"
#include "cli/text/header.h"
#include "cli/text/profile.h"
#include "formats/json/call_trees.h"
#include "query/reply/figures.h"

static void add_columns(Table *table, const ProfileStyle *style, Pfleet__View direction)
{
    bool down = direction == PFLEET__VIEW__CALLEES;

    table_add_column(table, (Column){"event"});
    table_add_column(table, (Column){"depth"});
    table_add_column(table, (Column){"percent", down ? "Children" : "Overhead", COLUMN_HEAT});
    table_add_column(table,
                     down ? (Column){"self_percent", "Self", COLUMN_HEAT, 8} : (Column){NULL});
    table_add_column(table, (Column){"samples", style->samples ? "Samples" : NULL});
    table_add_column(table, (Column){"period"});
    table_add_column(table, (Column){"dso", "Shared Object", COLUMN_NAME});
    table_add_column(
        table, (Column){"sym", down ? "Symbol and callees" : "Symbol and callers", COLUMN_NAME});
}

static void add_branch(Table *table, const Pfleet__Profile *profile, const Branch *branch,
                       const char *lines)
{
    Sum total = wide_value(profile->total->weight);

    table_add_name(table, profile->event);
    table_add_count(table, branch->depth);
    table_add_percent(table, percent_of(branch->weight, total));
    table_add_percent(table, percent_of(branch->self_weight, total));
    table_add_word(table, sum_format(branch->samples).text);
    table_add_count(table, branch->weight);
    table_add_word(table, branch->frame->dso);
    table_add_symbol(table, lines, branch->frame->kind, branch->frame->name);
}

static void print_tree(Printer *printer, const Pfleet__Profile *profile, const ProfileStyle *style,
                       Pfleet__View direction)
{
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);
    g_autoptr(TreeWalk) walk = profile_walk_tree(profile, style);
    g_auto(PathBuffer) path = path_buffer_start();

    add_columns(table, style, direction);
    for (Branch branch; tree_walk_next(walk, &branch);) {
        g_autofree char *lines = branch_draw_lines(&path, &branch);
        add_branch(table, profile, &branch, lines);
    }
    profile_print_summary(printer, profile);
    profile_print_table(printer, table, style);
}

void render_call_trees(Printer *printer, const QueryResult *result, const ProfileStyle *style,
                       Pfleet__View direction)
{
    const Pfleet__Reply *reply = result->reply;

    if (printer->format == FORMAT_JSON) {
        json_write_call_trees(printer->file, result, style, direction);
        return;
    }
    header_print_source(printer, result);
    header_print_hosts(printer, result, NULL);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        print_tree(printer, reply->profiles[i], style, direction);
    }
}
