// Agents and their health, as `hosts` shows them.
#pragma once

#include "cli/text/answer.h"

// In any format. Shows the first `top` hosts, or all for 0.
void render_hosts(Canvas *canvas, const Answer *answer, uint32_t top);
