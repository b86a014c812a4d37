// Agents and their health, as `hosts` shows them.
#pragma once

#include "cli/render/answer.h"

// In any format.
void render_hosts(Canvas *canvas, const Answer *answer);
