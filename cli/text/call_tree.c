#include <math.h>

#include "cli/text/profile.h"
#include "formats/json/json.h"
#include "query/reply/tree_walk.h"

static TreeWalk *start_walk(const Pfleet__Profile *profile, const ProfileStyle *style)
{
    double total = (double)wide_value(profile->total->weight);
    double weight_min = MIN(ceil(total * style->percent_limit / 100), 0x1p127);

    return tree_walk_new(profile->tree, (Sum)weight_min, style->top);
}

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

static void print_tree(Canvas *canvas, const Pfleet__Profile *profile, const ProfileStyle *style,
                       Pfleet__View direction)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_RULED);
    g_autoptr(TreeWalk) walk = start_walk(profile, style);
    g_auto(Trail) trail = trail_start();

    add_columns(table, style, direction);
    for (Branch branch; tree_walk_next(walk, &branch);) {
        g_autofree char *lines = branch_draw_lines(&trail, &branch);
        add_branch(table, profile, &branch, lines);
    }
    profile_print_summary(canvas, profile);
    profile_print_table(canvas, table, style);
}

// Flat rows with a depth: many parsers refuse to nest as deep as a stack can.
static void stream_tree(JsonStream *stream, const Pfleet__Profile *profile,
                        const ProfileStyle *style, Pfleet__View direction)
{
    g_autoptr(TreeWalk) walk = start_walk(profile, style);
    Sum total = wide_value(profile->total->weight);

    json_open_profile(stream, profile);
    for (Branch branch; tree_walk_next(walk, &branch);) {
        json_t *row = json_object();

        json_put(row, "depth", json_sum(branch.depth));
        json_put(row, "dso", json_name(branch.frame->dso));
        json_put(row, "sym", json_name(branch.frame->name));
        json_put(row, "samples", json_sum(branch.samples));
        json_put(row, "period", json_sum(branch.weight));
        json_put(row, "percent", json_percent(percent_of(branch.weight, total)));
        if (direction == PFLEET__VIEW__CALLEES) {
            json_put(row, "self_percent", json_percent(percent_of(branch.self_weight, total)));
        }
        json_stream_add(stream, row);
    }
    json_stream_close(stream);
}

void render_call_trees(Canvas *canvas, const Answer *answer, const ProfileStyle *style,
                       Pfleet__View direction)
{
    const Pfleet__Reply *reply = answer->reply;

    if (canvas->format == FORMAT_JSON) {
        JsonStream stream = json_open_answer(canvas, answer, "events");
        for (size_t i = 0; i < reply->n_profiles; i++) {
            stream_tree(&stream, reply->profiles[i], style, direction);
        }
        json_stream_close(&stream);
        return;
    }
    answer_print_source(canvas, answer);
    answer_print_hosts(canvas, answer, NULL);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        print_tree(canvas, reply->profiles[i], style, direction);
    }
}
