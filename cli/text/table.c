#include "cli/text/table.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

enum {
    GUTTER = 2,            // before each column; before the first, the headings have "# " there
    FITTED_WIDTH_MIN = 12, // a name any shorter says nothing, so let the line wrap instead
    PADDED_WIDTH_MAX = 72, // in a pipe, a longer name pushes only its own row out of line
};

typedef struct {
    const char *text;
    uint32_t width;
    Ink ink;
} Cell;

typedef struct {
    ColumnKind kind;
    size_t width;
} Lane;

struct Table {
    Canvas *canvas;
    TableStyle style;
    Arena *arena;
    GArray *places;     // of int: for each column its lane, or -1 if it is left out
    GArray *lanes;      // of Lane: the columns that are printed
    GArray *cells;      // of Cell: the lanes' headings, then their rows
    size_t next_column; // of the row being added
    Ink ink;
};

Table *table_new(Canvas *canvas, TableStyle style)
{
    Table *table = g_new0(Table, 1);

    table->canvas = canvas;
    table->style = style;
    table->arena = arena_new();
    table->places = g_array_new(false, false, sizeof(int));
    table->lanes = g_array_new(false, false, sizeof(Lane));
    table->cells = g_array_new(false, false, sizeof(Cell));
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->cells);
    g_array_unref(table->lanes);
    g_array_unref(table->places);
    arena_free(table->arena);
    g_free(table);
}

static bool is_csv(const Table *table)
{
    return table->canvas->format == FORMAT_CSV;
}

static Lane *lane_at(const Table *table, size_t index)
{
    return &g_array_index(table->lanes, Lane, index);
}

static uint32_t character_width(const char *at)
{
    gunichar c = g_utf8_get_char(at);

    return c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

static Cell make_cell(Arena *arena, const char *text, Ink ink)
{
    if (text_is_plain(text)) {
        size_t length = strlen(text);
        return (Cell){arena_copy(arena, text, length), (uint32_t)length, ink};
    }
    g_autofree char *safe = text_printable(text);
    Cell cell = {.text = arena_strdup(arena, safe), .ink = ink};

    for (const char *at = safe; *at != '\0'; at = g_utf8_next_char(at)) {
        cell.width += character_width(at);
    }
    return cell;
}

static void append_cell(Table *table, Lane *lane, const char *text, Ink ink)
{
    Cell cell = make_cell(table->arena, text, ink);

    lane->width = MAX(lane->width, cell.width);
    g_array_append_val(table->cells, cell);
}

void table_add_column(Table *table, Column column)
{
    const char *title = is_csv(table) ? column.name : column.heading;
    int place = title != NULL ? (int)table->lanes->len : -1;

    g_array_append_val(table->places, place);
    if (title != NULL) {
        Lane lane = {column.kind, column.width_min};
        append_cell(table, &lane, title, INK_BOLD);
        g_array_append_val(table->lanes, lane);
    }
}

// `heat` is the ink that the cell takes in a COLUMN_HEAT.
static void add_cell(Table *table, const char *text, Ink heat)
{
    int place = g_array_index(table->places, int, table->next_column);

    table->next_column = (table->next_column + 1) % table->places->len;
    if (place >= 0) {
        Lane *lane = lane_at(table, (size_t)place);
        append_cell(table, lane, text, lane->kind == COLUMN_HEAT ? heat : table->ink);
    }
}

void table_set_ink(Table *table, Ink ink)
{
    table->ink = ink;
}

void table_add(Table *table, const char *text, const char *csv)
{
    add_cell(table, is_csv(table) ? csv : text, INK_PLAIN);
}

void table_add_word(Table *table, const char *word)
{
    table_add(table, word, word);
}

void table_add_name(Table *table, const char *name)
{
    table_add(table, name[0] != '\0' ? name : UNKNOWN_NAME, name);
}

void table_add_count(Table *table, Sum count)
{
    table_add_word(table, (is_csv(table) ? sum_format : sum_format_grouped)(count).text);
}

void table_add_number(Table *table, double number, const char *text)
{
    if (isnan(number)) {
        table_add_word(table, "");
    } else {
        table_add_word(table, is_csv(table) ? short_printf("%.10g", number).text : text);
    }
}

void table_add_percent(Table *table, double percent)
{
    Ink heat = percent >= 5 ? INK_RED : percent >= 0.5 ? INK_GREEN : INK_PLAIN; // as in perf
    Short number = decimal_format(percent, is_csv(table) ? 4 : 2);

    g_strlcat(number.text, is_csv(table) ? "" : "%", sizeof number.text);
    add_cell(table, isnan(percent) ? "" : number.text, heat);
}

bool table_is_empty(const Table *table)
{
    return table->cells->len == table->lanes->len;
}

static void print_csv_field(FILE *file, const char *text)
{
    char first = text[strspn(text, " ")];
    bool is_formula = first != '\0' && strchr("=+-@", first) != NULL;

    // Some spreadsheets split at semicolons, which would start a field in the middle of a name.
    if (!is_formula && strpbrk(text, "\",;") == NULL) {
        fputs_unlocked(text, file);
        return;
    }
    fputs(is_formula ? "\"'" : "\"", file);
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '"') {
            fputc('"', file);
        }
        fputc(*at, file);
    }
    fputc('"', file);
}

static void print_csv(const Table *table)
{
    size_t count = table->lanes->len;

    for (size_t i = table->canvas->has_table ? count : 0; i < table->cells->len; i++) {
        print_csv_field(table->canvas->file, g_array_index(table->cells, Cell, i).text);
        fputs_unlocked((i + 1) % count == 0 ? "\r\n" : ",", table->canvas->file);
    }
}

static Lane *widest_name(const Table *table)
{
    Lane *widest = NULL;

    for (size_t i = 0; i < table->lanes->len; i++) {
        Lane *lane = lane_at(table, i);
        if (lane->kind == COLUMN_NAME && (widest == NULL || lane->width > widest->width)) {
            widest = lane;
        }
    }
    return widest;
}

static void fit_lanes(Table *table)
{
    size_t room = table->canvas->width;
    size_t total = 0;

    for (size_t i = 0; i < table->lanes->len; i++) {
        Lane *lane = lane_at(table, i);
        lane->width = MIN(lane->width, room > 0 ? SIZE_MAX : PADDED_WIDTH_MAX);
        total += GUTTER + lane->width;
    }
    for (; room > 0 && total > room; total--) {
        Lane *lane = widest_name(table);
        if (lane == NULL || lane->width <= FITTED_WIDTH_MIN) {
            return;
        }
        lane->width--;
    }
}

// Drops the middle: a long name has its namespace at one end and its function at the other.
static Cell shorten(Arena *arena, Cell cell, size_t width)
{
    const char *head_end = cell.text;
    const char *tail = cell.text + strlen(cell.text);
    uint32_t used = 1;

    for (; used + character_width(head_end) <= width * 3 / 5;
         head_end = g_utf8_next_char(head_end)) {
        used += character_width(head_end);
    }
    while (used + character_width(g_utf8_prev_char(tail)) <= width) {
        tail = g_utf8_prev_char(tail);
        used += character_width(tail);
    }
    cell.text = arena_printf(arena, "%.*s…%s", (int)(head_end - cell.text), cell.text, tail);
    cell.width = used;
    return cell;
}

// Spaces are owed until something follows them, so that no line ends with any.
static void print_line(const Table *table, char margin, const Cell *cells)
{
    const Canvas *canvas = table->canvas;
    size_t owed = GUTTER - 1;

    putc_unlocked(margin, canvas->file);
    for (size_t i = 0; i < table->lanes->len; i++) {
        const Lane *lane = lane_at(table, i);
        bool too_long = canvas->width > 0 && cells[i].width > lane->width;
        Cell cell = too_long ? shorten(table->arena, cells[i], lane->width) : cells[i];
        size_t slack = lane->width - MIN(cell.width, lane->width);
        size_t before = lane->kind == COLUMN_NUMBER || lane->kind == COLUMN_HEAT ? slack : 0;

        owed += before;
        if (cell.text[0] != '\0') {
            for (; owed > 0; owed--) {
                putc_unlocked(' ', canvas->file);
            }
            canvas_write(canvas, cell.ink, cell.text);
        }
        owed += slack - before + GUTTER;
    }
    putc_unlocked('\n', canvas->file);
}

static void print_rule(const Table *table)
{
    Cell *rule = arena_alloc(table->arena, table->lanes->len * sizeof(Cell));

    for (size_t i = 0; i < table->lanes->len; i++) {
        size_t width = lane_at(table, i)->width;
        g_autofree char *dots = g_strnfill(width, '.');
        rule[i] = (Cell){arena_strdup(table->arena, dots), (uint32_t)width, INK_FAINT};
    }
    print_line(table, '#', rule);
    canvas_blank_comment(table->canvas);
}

static void print_text(Table *table)
{
    fit_lanes(table);
    print_line(table, '#', &g_array_index(table->cells, Cell, 0));
    if (table->style == TABLE_RULED) {
        print_rule(table);
    }
    for (size_t i = table->lanes->len; i < table->cells->len; i += table->lanes->len) {
        print_line(table, ' ', &g_array_index(table->cells, Cell, i));
    }
}

void table_print(Table *table)
{
    g_assert(table->lanes->len > 0 && table->next_column == 0);
    if (is_csv(table)) {
        print_csv(table);
    } else {
        print_text(table);
    }
    table->canvas->has_table = true;
}
