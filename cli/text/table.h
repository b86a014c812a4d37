// A table that prints as aligned text for people or as CSV for programs.
//
// Add the columns, then the cells, row by row. Every row gives a cell to every column, also to one
// that this format leaves out. Text is copied, and may hold any bytes.
#pragma once

#include "base/units.h"
#include "cli/text/printer.h"
#include "query/reply/wording.h"

typedef struct Table Table;

typedef enum {
    COLUMN_NUMBER, // aligned right
    COLUMN_HEAT,   // a number, coloured when it is a large percentage
    COLUMN_WORD,   // aligned left
    COLUMN_NAME,   // aligned left, and shortened to fit a terminal
} ColumnKind;

typedef struct {
    const char *name;    // in CSV; NULL leaves the column out
    const char *heading; // in text; NULL leaves the column out
    ColumnKind kind;
    size_t width_min;
} Column;

typedef enum {
    TABLE_PLAIN,
    TABLE_RULED, // with dots under the headings, like perf report
} TableStyle;

Table *table_new(Printer *printer, TableStyle style);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add_column(Table *table, Column column);

// Sets the style of the cells from here on. Those of a COLUMN_HEAT choose their own.
void table_set_text_style(Table *table, TextStyle text_style);

// A cell that reads `text` in text and `csv` in CSV.
void table_add(Table *table, const char *text, const char *csv);

void table_add_word(Table *table, const char *word);
void table_add_name(Table *table, const char *name); // "" is unknown
void table_add_count(Table *table, Sum count);

// These two leave the cell blank for NAN.
void table_add_number(Table *table, double number, const char *text);
void table_add_percent(Table *table, double percent);

bool table_is_empty(const Table *table);
void table_print(Table *table);
