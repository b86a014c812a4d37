// A histogram over time, as SVG: a column for each step of time, a row for each range of values,
// and a shade for how many fell there.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

enum {
    HEATMAP_COLUMNS_MAX = 2000
};

// Draws the reply's first histogram, which has values, and whose only key is time.
void render_heatmap(FILE *file, const QueryResult *result);
