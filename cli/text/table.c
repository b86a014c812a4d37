#include "cli/text/table.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

enum {
    GUTTER = 2,            // before each column; before the first, the headings have "# " there
    FITTED_WIDTH_MIN = 12, // a shorter name would be useless, so the line wraps instead
    PADDED_WIDTH_MAX = 72, // in a pipe, a longer name pushes only its own row out of line
};

typedef struct {
    const char *text;
    uint32_t width;
    TextStyle text_style;
} TableCell;

typedef struct {
    ColumnKind kind;
    size_t width;
} PrintedColumn;

struct Table {
    Printer *printer;
    TableStyle style;
    Arena *arena;
    GArray *printed_indexes; // of int: for each column its index below, or -1 if left out
    GArray *printed_columns; // of PrintedColumn
    GArray *cells;           // of TableCell: the headings, and then row after row
    size_t next_column;      // of the row being added
    TextStyle text_style;
};

Table *table_new(Printer *printer, TableStyle style)
{
    Table *table = g_new0(Table, 1);

    table->printer = printer;
    table->style = style;
    table->arena = arena_new();
    table->printed_indexes = g_array_new(false, false, sizeof(int));
    table->printed_columns = g_array_new(false, false, sizeof(PrintedColumn));
    table->cells = g_array_new(false, false, sizeof(TableCell));
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->cells);
    g_array_unref(table->printed_columns);
    g_array_unref(table->printed_indexes);
    arena_free(table->arena);
    g_free(table);
}

static bool is_csv(const Table *table)
{
    return table->printer->format == FORMAT_CSV;
}

static PrintedColumn *printed_column_at(const Table *table, size_t index)
{
    return &g_array_index(table->printed_columns, PrintedColumn, index);
}

static uint32_t character_width(const char *at)
{
    gunichar c = g_utf8_get_char(at);

    return c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

static TableCell make_cell(Arena *arena, const char *text, TextStyle text_style)
{
    if (text_is_plain(text)) {
        size_t length = strlen(text);
        return (TableCell){arena_copy(arena, text, length), (uint32_t)length, text_style};
    }
    g_autofree char *safe = text_printable(text);
    TableCell cell = {.text = arena_strdup(arena, safe), .text_style = text_style};

    for (const char *at = safe; *at != '\0'; at = g_utf8_next_char(at)) {
        cell.width += character_width(at);
    }
    return cell;
}

static void append_cell(Table *table, PrintedColumn *printed, const char *text,
                        TextStyle text_style)
{
    TableCell cell = make_cell(table->arena, text, text_style);

    printed->width = MAX(printed->width, cell.width);
    g_array_append_val(table->cells, cell);
}

void table_add_column(Table *table, Column column)
{
    const char *title = is_csv(table) ? column.name : column.heading;
    int index = title != NULL ? (int)table->printed_columns->len : -1;

    g_array_append_val(table->printed_indexes, index);
    if (title != NULL) {
        PrintedColumn printed = {column.kind, column.width_min};
        append_cell(table, &printed, title, TEXT_BOLD);
        g_array_append_val(table->printed_columns, printed);
    }
}

// `heat` is the style that the cell takes in a COLUMN_HEAT.
static void add_cell(Table *table, const char *text, TextStyle heat)
{
    int index = g_array_index(table->printed_indexes, int, table->next_column);

    table->next_column = (table->next_column + 1) % table->printed_indexes->len;
    if (index >= 0) {
        PrintedColumn *printed = printed_column_at(table, (size_t)index);
        append_cell(table, printed, text, printed->kind == COLUMN_HEAT ? heat : table->text_style);
    }
}

void table_set_text_style(Table *table, TextStyle text_style)
{
    table->text_style = text_style;
}

void table_add(Table *table, const char *text, const char *csv)
{
    add_cell(table, is_csv(table) ? csv : text, TEXT_PLAIN);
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
    TextStyle heat = percent >= 5     ? TEXT_RED
                     : percent >= 0.5 ? TEXT_GREEN
                                      : TEXT_PLAIN; // as in perf
    ShortText number = decimal_format(percent, is_csv(table) ? 4 : 2);

    g_strlcat(number.text, is_csv(table) ? "" : "%", sizeof number.text);
    add_cell(table, isnan(percent) ? "" : number.text, heat);
}

bool table_is_empty(const Table *table)
{
    return table->cells->len == table->printed_columns->len;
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
    size_t count = table->printed_columns->len;

    for (size_t i = table->printer->has_table ? count : 0; i < table->cells->len; i++) {
        print_csv_field(table->printer->file, g_array_index(table->cells, TableCell, i).text);
        fputs_unlocked((i + 1) % count == 0 ? "\r\n" : ",", table->printer->file);
    }
}

static PrintedColumn *widest_name(const Table *table)
{
    PrintedColumn *widest = NULL;

    for (size_t i = 0; i < table->printed_columns->len; i++) {
        PrintedColumn *printed = printed_column_at(table, i);
        if (printed->kind == COLUMN_NAME && (widest == NULL || printed->width > widest->width)) {
            widest = printed;
        }
    }
    return widest;
}

static void fit_columns(Table *table)
{
    size_t terminal_width = table->printer->width;
    size_t total = 0;

    for (size_t i = 0; i < table->printed_columns->len; i++) {
        PrintedColumn *printed = printed_column_at(table, i);
        printed->width = MIN(printed->width, terminal_width > 0 ? SIZE_MAX : PADDED_WIDTH_MAX);
        total += GUTTER + printed->width;
    }
    for (; terminal_width > 0 && total > terminal_width; total--) {
        PrintedColumn *printed = widest_name(table);
        if (printed == NULL || printed->width <= FITTED_WIDTH_MIN) {
            return;
        }
        printed->width--;
    }
}

// Drops the middle: a long name has its namespace at one end and its function at the other.
static TableCell shorten(Arena *arena, TableCell cell, size_t width)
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

// Spaces are written only when something follows them, so that no line ends with any.
static void print_line(const Table *table, char margin, const TableCell *cells)
{
    const Printer *printer = table->printer;
    size_t pending_spaces = GUTTER - 1;

    putc_unlocked(margin, printer->file);
    for (size_t i = 0; i < table->printed_columns->len; i++) {
        const PrintedColumn *printed = printed_column_at(table, i);
        bool too_long = printer->width > 0 && cells[i].width > printed->width;
        TableCell cell = too_long ? shorten(table->arena, cells[i], printed->width) : cells[i];
        size_t padding = printed->width - MIN(cell.width, printed->width);
        size_t before =
            printed->kind == COLUMN_NUMBER || printed->kind == COLUMN_HEAT ? padding : 0;

        pending_spaces += before;
        if (cell.text[0] != '\0') {
            for (; pending_spaces > 0; pending_spaces--) {
                putc_unlocked(' ', printer->file);
            }
            printer_write(printer, cell.text_style, cell.text);
        }
        pending_spaces += padding - before + GUTTER;
    }
    putc_unlocked('\n', printer->file);
}

static void print_rule(const Table *table)
{
    TableCell *rule = arena_alloc(table->arena, table->printed_columns->len * sizeof(TableCell));

    for (size_t i = 0; i < table->printed_columns->len; i++) {
        size_t width = printed_column_at(table, i)->width;
        g_autofree char *dots = g_strnfill(width, '.');
        rule[i] = (TableCell){arena_strdup(table->arena, dots), (uint32_t)width, TEXT_FAINT};
    }
    print_line(table, '#', rule);
    printer_blank_comment(table->printer);
}

static void print_text(Table *table)
{
    fit_columns(table);
    print_line(table, '#', &g_array_index(table->cells, TableCell, 0));
    if (table->style == TABLE_RULED) {
        print_rule(table);
    }
    for (size_t i = table->printed_columns->len; i < table->cells->len;
         i += table->printed_columns->len) {
        print_line(table, ' ', &g_array_index(table->cells, TableCell, i));
    }
}

void table_print(Table *table)
{
    g_assert(table->printed_columns->len > 0 && table->next_column == 0);
    if (is_csv(table)) {
        print_csv(table);
    } else {
        print_text(table);
    }
    table->printer->has_table = true;
}
