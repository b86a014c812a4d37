// Histograms as bars, one for each power of two; in CSV and JSON, with all of their buckets.
#pragma once

#include "cli/text/answer.h"

void render_histograms(Canvas *canvas, const Answer *answer);
