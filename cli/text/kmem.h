// Kernel allocations, from the rows of the events that `-e kmem` records.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// One table, in any format, with the most bytes allocated first. The reply must have all of its
// rows; `top` keeps so many, or all if it is 0.
void render_kmem(Printer *printer, const QueryResult *result, uint32_t top);
