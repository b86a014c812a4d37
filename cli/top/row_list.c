#include "cli/top/row_list.h"

#include <math.h>
#include <string.h>

#include "cli/text/columns.h"
#include "cli/text/profile.h"
#include "query/reply/figures.h"

enum {
    BAR_WIDTH = 10,
    WIDTH_FOR_BAR = 90, // narrower terminals do without
    WIDTH_FOR_DETAIL = 60,
    WIDTH_FOR_SAMPLES = 110,
    WIDTH_FOR_EACH_KEY = 24,
    BRANCH_SHARE_MIN = 1000, // one part in so many
};

static bool row_matches(const Pfleet__Row *row, const char *filter)
{
    for (size_t i = 0; i < row->n_cells; i++) {
        if (strcasestr(row->cells[i], filter) != NULL) {
            return true;
        }
    }
    return filter[0] == '\0';
}

void row_list_trim_reply(Pfleet__Reply *reply, const char *filter)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        Pfleet__Profile *profile = reply->profiles[i];
        size_t kept = 0;
        for (size_t j = 0; j < profile->n_rows && kept < ROW_LIST_LINES_MAX; j++) {
            if (row_matches(profile->rows[j], filter)) {
                profile->rows[kept++] = profile->rows[j];
            }
        }
        profile->n_rows = kept;
    }
}

static guint mix(guint identity, const char *name)
{
    return 31 * identity + g_str_hash(name);
}

static void list_rows(RowList *list, const char *filter)
{
    const Pfleet__Profile *profile = list->profile;

    for (size_t i = 0; i < profile->n_rows; i++) {
        const Pfleet__Row *row = profile->rows[i];
        ListLine line = {
            row, .percent = profile_percent(profile, list->children ? row->children : row->self)};
        for (size_t j = 0; j < row->n_cells; j++) {
            line.identity = mix(line.identity, row->cells[j]);
        }
        if (row_matches(row, filter)) {
            g_array_append_val(list->lines, line);
        }
    }
}

static void list_tree(RowList *list, const char *filter)
{
    Sum total = wide_value(list->profile->total->weight);
    g_autoptr(TreeWalk) walk = tree_walk_new(list->profile->tree, total / BRANCH_SHARE_MIN, 0);
    g_auto(PathBuffer) drawing = path_buffer_start();
    g_auto(PathBuffer) path = path_buffer_start();

    for (ListLine line = {0};
         list->lines->len < ROW_LIST_LINES_MAX && tree_walk_next(walk, &line.branch);) {
        const char *name = line.branch.frame->name;
        g_autofree char *indent = branch_draw_lines(&drawing, &line.branch);

        path_buffer_enter(&path, line.branch.depth);
        g_string_append(path.text, name);
        if (strcasestr(name, filter) != NULL) {
            line.indent = filter[0] == '\0' ? g_string_chunk_insert(list->indents, indent) : "";
            line.percent = percent_of(line.branch.weight, total);
            line.identity = g_string_hash(path.text);
            g_array_append_val(list->lines, line);
        }
    }
}

static bool is_tree(const RowList *list)
{
    return list->profile->tree->n_parent > 0;
}

RowList *row_list_new(const Pfleet__Reply *reply, const char *event, const char *filter,
                      bool children)
{
    RowList *list = g_new(RowList, 1);

    *list = (RowList){reply, reply->profiles[0], children,
                      g_array_new(false, false, sizeof(ListLine)), g_string_chunk_new(KIB)};
    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (g_strcmp0(reply->profiles[i]->event, event) == 0) {
            list->profile = reply->profiles[i];
        }
    }
    (is_tree(list) ? list_tree : list_rows)(list, filter);
    return list;
}

void row_list_free(RowList *list)
{
    g_array_unref(list->lines);
    g_string_chunk_free(list->indents);
    g_free(list);
}

const ListLine *row_list_line(const RowList *list, size_t index)
{
    return list != NULL && index < list->lines->len ? &g_array_index(list->lines, ListLine, index)
                                                    : NULL;
}

static ShortText draw_bar(double percent)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    ShortText bar = {""};

    for (long left = lround(MIN(percent, 100) * BAR_WIDTH * 8 / 100); left > 0; left -= 8) {
        g_strlcat(bar.text, eighths[MIN(left, 8)], sizeof bar.text);
    }
    return bar;
}

int row_list_overhead_width(size_t width)
{
    return (int)strlen("  Overhead  ") + (width >= WIDTH_FOR_BAR ? BAR_WIDTH : 0);
}

// A narrow terminal loses the keys before the symbol, from the left.
static Pfleet__Reply keys_that_fit(const Pfleet__Reply *reply, size_t width)
{
    Pfleet__Reply shown = *reply;
    size_t before_symbol = 0;

    for (size_t i = 0; i < reply->n_keys; i++) {
        before_symbol = strcmp(reply->keys[i], "sym") == 0 ? i : before_symbol;
    }
    for (; before_symbol > 0 && shown.n_keys * WIDTH_FOR_EACH_KEY > width; before_symbol--) {
        shown.keys++;
        shown.n_keys--;
    }
    return shown;
}

static void add_columns(Table *table, const RowList *list, const Pfleet__Reply *shown, size_t width)
{
    bool has_cores = cores_of(list->profile->unit, list->profile->total->rate) > 0 &&
                     !is_tree(list) && width >= WIDTH_FOR_DETAIL;

    table_add_column(table, (Column){.heading = list->children ? "Children" : "Overhead"});
    table_add_column(table,
                     (Column){NULL, width >= WIDTH_FOR_BAR ? "" : NULL, COLUMN_WORD, BAR_WIDTH});
    table_add_column(table, (Column){NULL, list->children ? "Self" : NULL, .width_min = 7});
    table_add_column(table, (Column){NULL, has_cores ? load_heading(list->profile->event) : NULL,
                                     .width_min = 6});
    table_add_column(table, (Column){NULL, width >= WIDTH_FOR_SAMPLES ? "Samples" : NULL});
    if (is_tree(list)) {
        table_add_column(
            table, (Column){NULL, width >= WIDTH_FOR_DETAIL ? "Shared Object" : NULL, COLUMN_NAME});
        table_add_column(table, (Column){NULL, "Symbol and callers", COLUMN_NAME});
    } else {
        table_add_key_columns(table, shown);
    }
}

static void add_row(Table *table, const RowList *list, const Pfleet__Reply *shown,
                    const Pfleet__Row *row)
{
    const Pfleet__Amount *ranked = list->children ? row->children : row->self;

    table_add_percent(table, profile_percent(list->profile, row->self));
    table_add_cores(table, cores_of(list->profile->unit, ranked->rate));
    table_add_count(table, ranked->samples);
    table_add_key_cells(table, shown, row->cells + (shown->keys - list->reply->keys), &row->kind);
}

static void add_branch(Table *table, const ListLine *line)
{
    const Pfleet__Frame *frame = line->branch.frame;

    table_add_percent(table, NAN);
    table_add_cores(table, NAN);
    table_add_count(table, line->branch.samples);
    table_add_word(table, frame->dso);
    table_add_symbol(table, line->indent, frame->kind, frame->name);
}

static void print_table(Printer *printer, const RowList *list)
{
    g_autoptr(Table) table = table_new(printer, TABLE_PLAIN);
    Pfleet__Reply shown = keys_that_fit(list->reply, printer->width);

    add_columns(table, list, &shown, printer->width);
    for (size_t i = 0; i < list->lines->len; i++) {
        const ListLine *line = row_list_line(list, i);
        table_add_percent(table, line->percent);
        table_add_word(table, draw_bar(line->percent).text);
        if (line->row != NULL) {
            add_row(table, list, &shown, line->row);
        } else {
            add_branch(table, line);
        }
    }
    table_print(table);
}

GStrv row_list_format(const RowList *list, size_t width)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    Printer printer = {open_memstream(&text, &size), FORMAT_TEXT, width};

    print_table(&printer, list);
    fclose(printer.file);
    text[0] = ' '; // in place of the "#" that marks headings for scripts
    return g_strsplit(text, "\n", -1);
}
