// What an event means on the CPUs that a table is of. Every function takes NULL for an event that
// means the same on all.
#pragma once

#include "cli/text/answer.h"
#include "query/reply/meaning.h"

// The line "Hosts:" for the table's own hosts, and the line "Meaning:".
void meaning_print_hosts(const Canvas *canvas, const Answer *answer,
                         const Pfleet__CounterTable *counters);

// A last column for CSV, which is there only if an event of the reply has several tables.
void table_add_meaning_column(Table *table, const Pfleet__Reply *reply);
void table_add_meaning_cell(Table *table, const Pfleet__EventMeaning *meaning);
