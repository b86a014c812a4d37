// Histograms as bars, one for each power of two; in CSV and JSON, with all of their buckets.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

void render_histograms(Printer *printer, const QueryResult *result);
