// A flame graph as JSON, as `pfleet flame --json` prints it and as the browser draws it.
#pragma once

#include <stdio.h>

#include "formats/flame/flame.h"

// The output is safe to put inside an HTML script element.
void json_write_flame(FILE *file, const Flame *flame);
