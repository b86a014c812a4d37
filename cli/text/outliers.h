// A reply of the view OUTLIERS as text or CSV.
#pragma once

#include "cli/text/canvas.h"
#include "query/reply/result.h"

void outliers_print(Canvas *canvas, const QueryResult *result);
