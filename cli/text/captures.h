// The view CAPTURES, as text, CSV or JSON.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

void render_captures(Printer *printer, const QueryResult *result);
