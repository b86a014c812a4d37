// Draws a flame graph as a page that needs no server, or as a static picture.
#pragma once

#include <stdio.h>

#include "formats/flame/flame.h"

void render_flame_html(FILE *file, const Flame *flame);
void render_flame_svg(FILE *file, const Flame *flame);
