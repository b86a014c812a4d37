// The comment lines above a table of text, which say where its data comes from.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// The "# Source:" line.
void header_print_source(const Printer *printer, const QueryResult *result);

// The "# Hosts:" line. `counters` is the table that follows if that is one of counters, else NULL.
void header_print_hosts(const Printer *printer, const QueryResult *result,
                        const Pfleet__CounterTable *counters);

// The "# Hosts:" line for only the hosts of this table, and a "# Meaning:" line if it has one.
void header_print_counter_hosts(const Printer *printer, const QueryResult *result,
                                const Pfleet__CounterTable *counters);
