// Random numbers that depend only on what they are for, so that any part of the load can be made
// again without the rest.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} Dice;

// SplitMix64.
static inline uint64_t dice_roll(Dice *dice)
{
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

// Independent dice for each subject.
static inline Dice dice_for(Dice dice, uint64_t subject)
{
    Dice mixed = {dice_roll(&dice) ^ subject};

    return (Dice){dice_roll(&mixed)};
}

// In [0, 1).
static inline double dice_fraction(Dice *dice)
{
    return (double)(int64_t)(dice_roll(dice) >> 11) * 0x1p-53;
}

static inline double dice_between(Dice *dice, double least, double most)
{
    return least + (most - least) * dice_fraction(dice);
}

static inline uint32_t dice_below(Dice *dice, uint32_t limit)
{
    return (uint32_t)((dice_roll(dice) >> 32) * limit >> 32);
}

// `limit` times a fraction to a power: the higher the power, the more it favours small numbers.
static inline uint32_t dice_skewed(Dice *dice, uint32_t limit, int power)
{
    double fraction = dice_fraction(dice);
    double value = limit;

    while (power-- > 0) {
        value *= fraction;
    }
    return (uint32_t)value;
}
