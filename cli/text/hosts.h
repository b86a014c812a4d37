// Agents and their health, as `hosts` shows them.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// In any format. Shows the first `top` hosts, or all for 0.
void render_hosts(Printer *printer, const QueryResult *result, uint32_t top);
