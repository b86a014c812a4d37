// A Reply with its origin, and the words and figures that every view of one shares.
#pragma once

#include "cli/text/table.h"
#include "query/reply/figures.h"
#include "query/reply/result.h"

typedef QueryResult Answer;
#define answer_add_notice result_add_notice
#define answer_describe_hosts(answer, counters) reply_describe_hosts((answer)->reply, counters)

void table_add_cores(Table *table, double cores);

// The "# Source:" line.
void answer_print_source(const Canvas *canvas, const Answer *answer);

// The "# Hosts:" line. `counters` is the table that follows, if it is one of counters.
void answer_print_hosts(const Canvas *canvas, const Answer *answer,
                        const Pfleet__CounterTable *counters);

// A column for each of the reply's keys, and a row's cells for them. `kind` marks the symbol, and
// may be NULL.
void table_add_key_columns(Table *table, const Pfleet__Reply *reply);
void table_add_key_cells(Table *table, const Pfleet__Reply *reply, char *const *cells,
                         const Pfleet__Kind *kind);

// A function as perf shows it, after `indent`: "[k] schedule".
void table_add_symbol(Table *table, const char *indent, Pfleet__Kind kind, const char *name);
