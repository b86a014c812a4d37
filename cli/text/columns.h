// The columns and cells that the tables of several views share.
#pragma once

#include "cli/text/table.h"

void table_add_cores(Table *table, double cores);

// A column for each of the reply's keys, and a row's cells for them. `kind` marks the symbol, and
// may be NULL.
void table_add_key_columns(Table *table, const Pfleet__Reply *reply);
void table_add_key_cells(Table *table, const Pfleet__Reply *reply, char *const *cells,
                         const Pfleet__Kind *kind);

// A function as perf shows it, after `indent`: "[k] schedule".
void table_add_symbol(Table *table, const char *indent, Pfleet__Kind kind, const char *name);

// A last column with the kind of CPU. It appears only in CSV, and only if an event of the reply has
// a table for each of several kinds. `meaning` may be NULL.
void table_add_meaning_column(Table *table, const Pfleet__Reply *reply);
void table_add_meaning_cell(Table *table, const Pfleet__EventMeaning *meaning);
