// Folded stacks, as flame graph tools read them: "root;…;leaf WEIGHT" on each line.
#pragma once

#include <stdio.h>

#include "model/message.h"

typedef struct {
    bool samples;     // weigh by count, not by period
    bool mark_frames; // _[k], _[j] and _[i] after kernel, JIT and inlined frames
} FoldedStyle;

// Writes each line as it is reached, heaviest branch first, and stops when a write fails.
void render_folded(FILE *file, const Pfleet__Tree *tree, const FoldedStyle *style);
