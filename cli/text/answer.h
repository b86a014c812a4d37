// A Reply with its origin, and the words and figures that every view of one shares.
#pragma once

#include "cli/text/table.h"
#include "model/message.h"

// Renderers trust the reply to be as reply_check() leaves it.
typedef struct {
    const char *source; // a file's name or an aggregator's address
    Pfleet__Reply *reply;
} Answer;

// Adds one of the client's own to the reply's notices, and gives its text.
const char *answer_add_notice(Answer *answer, Arena *arena, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

double percent_of(Sum part, Sum whole); // 0 of nothing is 0

// The CPUs kept busy by `rate`, in `unit` a second; NAN unless that is time.
double cores_of(const char *unit, double rate);
void table_add_cores(Table *table, double cores);

// What that figure counts: "cores", or for off-cpu the "threads" that were waiting.
const char *load_name(const char *event);
const char *load_heading(const char *event);

// The "# Source:" line.
void answer_print_source(const Canvas *canvas, const Answer *answer);

// The "# Hosts:" line. `counters` is the table that follows, if it is one of counters.
void answer_print_hosts(const Canvas *canvas, const Answer *answer,
                        const Pfleet__CounterTable *counters);

// "47 of 48 (silent since 13:12: web17)"
char *answer_describe_hosts(const Answer *answer, const Pfleet__CounterTable *counters);

// The percentage of the selected hosts' samples that were lost. Nobody knows whose those were, so
// `all`, which no other selector narrows, is their whole. An older aggregator gives only
// `selected`.
double lost_percent(uint64_t lost, uint64_t selected, uint64_t all);

// "12M of event 'cpu-clock', 175.4 cores; lost 0; 0.3% of stacks truncated"
char *profile_describe(const Pfleet__Profile *profile);

// A column for each of the reply's keys, and a row's cells for them. `kind` marks the symbol, and
// may be NULL.
void table_add_key_columns(Table *table, const Pfleet__Reply *reply);
void table_add_key_cells(Table *table, const Pfleet__Reply *reply, char *const *cells,
                         const Pfleet__Kind *kind);

// A function as perf shows it, after `indent`: "[k] schedule".
void table_add_symbol(Table *table, const char *indent, Pfleet__Kind kind, const char *name);

// Its name, or else its binary's in brackets; "" for a key whose value is unknown.
char *frame_name(const Pfleet__Frame *frame);

// "k", "j" or "i"; NULL for plain user code and what is not code.
const char *kind_letter(Pfleet__Kind kind);
