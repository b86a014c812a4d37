// What an event means on the CPUs that a table is of. Every function takes NULL for an event that
// means the same on all.
#pragma once

#include <jansson.h>

#include "cli/text/answer.h"

// Whether two profiles are of one event with one meaning. A CPU that is not known may be any.
bool profiles_measure_alike(const Pfleet__Profile *first, const Pfleet__Profile *second);

// The line "Hosts:" for the table's own hosts, and the line "Meaning:".
void meaning_print_hosts(const Canvas *canvas, const Answer *answer,
                         const Pfleet__CounterTable *counters);

// The members "cpu_kind" and "meaning" and, for one table of several, "cpu_model_globs".
void json_put_meaning(json_t *object, const Pfleet__EventMeaning *meaning);

// A last column for CSV, which is there only if an event of the reply has several tables.
void table_add_meaning_column(Table *table, const Pfleet__Reply *reply);
void table_add_meaning_cell(Table *table, const Pfleet__EventMeaning *meaning);
