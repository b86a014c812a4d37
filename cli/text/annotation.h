// A function's hottest lines, and then its listing, as text or JSON.
#pragma once

#include "cli/code/subject.h"

void render_annotation(Canvas *canvas, const Subject *subject, const Binary *binary,
                       const Annotation *annotation);
