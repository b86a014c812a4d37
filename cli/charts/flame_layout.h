// Places a flame graph's boxes, level by level and from left to right.
//
// Only what is wide enough is worked out, so a reversed graph needs no reversed tree, which can be
// larger than the other by a factor of its depth.
#pragma once

#include "formats/flame/flame.h"

typedef struct {
    uint32_t frame;
    uint32_t depth;
    double start;               // this and the values are in the graph's measure
    double values[FLAME_SIDES]; // the box is as wide as both together
} FlameBox;

double flame_box_width(const FlameBox *box);

// Returns the FlameBoxes that are at least `share_min` of the whole width. The first is the root,
// and the last is the deepest.
GArray *flame_lay_out(const Flame *flame, double share_min);
