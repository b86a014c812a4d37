// The view CAPTURES, as text, CSV or JSON.
#pragma once

#include "cli/text/answer.h"

void render_captures(Canvas *canvas, const Answer *answer);
