// Counters as `stat` shows them.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/counters.h"
#include "query/reply/result.h"

// A table for each event, in any format. `verbose` adds the raw numbers and their legend to text.
void render_counters(Printer *printer, const QueryResult *result, bool verbose);

// "1,234", "~1,234" for an estimate, "0.87" or "3.10%" for a ratio, or "<not supported>".
ShortText counter_format(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row);

// Explains raw value, enabled and running.
void counter_print_legend(const Printer *printer);
