// A function's hottest lines, and then its listing, as text or JSON.
#pragma once

#include "cli/code/function_samples.h"
#include "cli/text/canvas.h"

void render_annotation(Canvas *canvas, const FunctionSamples *function, const LocalBinary *binary,
                       const Annotation *annotation);
