// A reply of the view OUTLIERS as text or CSV.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

void outliers_print(Printer *printer, const QueryResult *result);
