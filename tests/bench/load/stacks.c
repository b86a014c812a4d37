#include "tests/bench/load/stacks.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    TRUNK_DEPTH = 28,
    DISPATCH_DEPTH = 8,
    NEW_FRAMES_MAX = 4,
    CUT_SKEW = 8, // cuts about as many frames as are added, so depth does not drift with rank
    FUNCTION_SKEW = 2,
    KERNEL_PERCENT = 3, // of the calls from user code
    LIBRARY_PERCENT = 27,
};

static void push(Stack *stack, uint32_t function)
{
    Dice path = {(stack->depth > 0 ? stack->paths[stack->depth - 1] : 0) ^ function};

    stack->paths[stack->depth] = dice_roll(&path);
    stack->functions[stack->depth++] = function;
}

// A prime stride scatters the popular functions over files and libraries.
static uint32_t draw_function(Dice *dice, uint32_t first, uint32_t count)
{
    return first + dice_skewed(dice, count, FUNCTION_SKEW) * 7919 % count;
}

static uint32_t draw_user_function(Dice *dice, uint32_t program)
{
    if (dice_below(dice, 100) < LIBRARY_PERCENT) {
        return draw_function(dice, 0, LIBRARY_FUNCTIONS);
    }
    return draw_function(dice, SHARED_FUNCTIONS + program * PROGRAM_FUNCTIONS, PROGRAM_FUNCTIONS);
}

static uint32_t draw_callee(Dice *dice, const Stack *stack)
{
    uint32_t caller = stack->functions[stack->depth - 1];

    if ((caller >= LIBRARY_FUNCTIONS && caller < SHARED_FUNCTIONS) ||
        dice_below(dice, 100) < KERNEL_PERCENT) {
        return draw_function(dice, LIBRARY_FUNCTIONS, KERNEL_FUNCTIONS);
    }
    return draw_user_function(dice, stack->program);
}

// The commonest stack of a program, from which all its others descend.
static void make_trunk(Dice dice, uint32_t program, Stack *stack)
{
    *stack = (Stack){program};
    push(stack, FUNCTION_START_THREAD);
    while (stack->depth < TRUNK_DEPTH) {
        bool dispatches = program == 0 && stack->depth == DISPATCH_DEPTH;
        push(stack, dispatches ? FUNCTION_DISPATCH : draw_user_function(&dice, program));
    }
}

// The share of all samples that have a rank below this one.
static double share_below(Popularity popularity, uint64_t rank)
{
    return 1 - pow(1 + (double)rank / popularity.offset, 1 - popularity.exponent);
}

// One of the ranks that make up the commonest `share` of all samples.
static uint64_t draw_rank(Popularity popularity, Dice *dice, double share)
{
    double rarer = 1 - share * dice_fraction(dice);
    double rank = popularity.offset * (pow(rarer, 1 / (1 - popularity.exponent)) - 1);

    // Ranks too large to count never recur, and nor do these.
    return rank < 0x1p50 ? (uint64_t)rank : dice_roll(dice) | UINT64_C(1) << 63;
}

static void build(const Stacks *stacks, uint64_t rank, Stack *stack);

static void derive(const Stacks *stacks, uint64_t rank, Stack *stack)
{
    Dice dice = dice_for(stacks->dice, rank);
    uint32_t program = rank % PROGRAMS;
    uint64_t limit = rank - program;
    uint64_t commoner =
        draw_rank(stacks->popularity, &dice, share_below(stacks->popularity, limit));

    build(stacks, MIN(commoner, limit - 1) / PROGRAMS * PROGRAMS + program, stack);
    stack->depth -= dice_skewed(&dice, stack->depth, CUT_SKEW);
    stack->depth = MIN(stack->depth, STACK_DEPTH_MAX - NEW_FRAMES_MAX);
    for (uint32_t left = 1 + dice_below(&dice, NEW_FRAMES_MAX); left > 0; left--) {
        push(stack, draw_callee(&dice, stack));
    }
}

static void build(const Stacks *stacks, uint64_t rank, Stack *stack)
{
    if (rank >= STACKS_KEPT) {
        derive(stacks, rank, stack);
        return;
    }
    const Stack *kept = &stacks->kept[rank];
    stack->program = kept->program;
    stack->depth = kept->depth;
    memcpy(stack->functions, kept->functions, kept->depth * sizeof *kept->functions);
    memcpy(stack->paths, kept->paths, kept->depth * sizeof *kept->paths);
}

void stacks_init(Stacks *stacks, Dice dice, Popularity popularity)
{
    stacks->dice = dice;
    stacks->popularity = popularity;
    for (uint32_t rank = 0; rank < PROGRAMS; rank++) {
        make_trunk(dice_for(dice, rank), rank, &stacks->kept[rank]);
    }
    for (uint32_t rank = PROGRAMS; rank < STACKS_KEPT; rank++) {
        derive(stacks, rank, &stacks->kept[rank]);
    }
}

void stacks_draw(const Stacks *stacks, Dice *dice, Stack *stack)
{
    build(stacks, draw_rank(stacks->popularity, dice, 1), stack);
}
