// Places a flame graph's boxes, level by level and from left to right.
//
// Only what is wide enough is worked out, so a reversed graph needs no reversed tree, which can be
// larger than the other by a factor of its depth.
#pragma once

#include "formats/flame/flame.h"

typedef struct {
    uint32_t frame;
    uint32_t depth;
    double start;               // in the graph's measure, as is the rest
    double values[FLAME_SIDES]; // the box is as wide as both together
} FlameBox;

double flame_box_width(const FlameBox *box);

// The FlameBoxes of at least `share_min` of the whole. The first is the root, the last the deepest.
GArray *flame_lay_out(const Flame *flame, double share_min);
