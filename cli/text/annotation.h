// A function's hottest lines, and then its listing, as text or JSON.
#pragma once

#include "cli/code/function_samples.h"
#include "cli/text/printer.h"

void render_annotation(Printer *printer, const FunctionSamples *function, const LocalBinary *binary,
                       const Annotation *annotation);
