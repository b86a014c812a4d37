// A diff as text, CSV or JSON.
#pragma once

#include "query/compare/diff.h"

// Shows the first `top` rows of each event; 0 means all.
void render_diff(Canvas *canvas, const Diff *diff, uint32_t top);

// One line that names what failed the gate.
char *diff_describe_failure(const Diff *diff);

// A ratio as "+8.8%" or "2.50x"; NAN is "nothing".
Short growth_format(double ratio);
