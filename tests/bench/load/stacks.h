// A service's endless supply of stacks, each known by its rank in popularity.
//
// Rank r belongs to program r % PROGRAMS. Its stack is a prefix of a commoner one of that program,
// itself drawn by popularity, and then 1 to 4 more frames. All of it follows from a hash of r.
#pragma once

#include "tests/bench/load/code.h"

enum {
    STACK_DEPTH_MAX = 128,
    STACKS_KEPT = 512, // the commonest, only for speed
};

// p(r) ~ (r + offset)^-exponent
typedef struct {
    double offset;
    double exponent;
} Popularity;

typedef struct {
    uint32_t program;
    uint32_t depth;
    uint16_t functions[STACK_DEPTH_MAX]; // from the root
    uint64_t paths[STACK_DEPTH_MAX];     // a hash of the functions up to each
} Stack;

typedef struct {
    Dice dice;
    Popularity popularity;
    Stack kept[STACKS_KEPT];
} Stacks;

void stacks_init(Stacks *stacks, Dice dice, Popularity popularity);
void stacks_draw(const Stacks *stacks, Dice *dice, Stack *stack);
