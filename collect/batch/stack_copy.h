// Copies stacks from one window into the next, with the files that their names come from.
#pragma once

#include "collect/batch/sample_window.h"

typedef struct Carry Carry;

// Both windows must outlive the result.
Carry *carry_new(const SampleWindow *from, SampleWindow *to);
void carry_free(Carry *carry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Carry, carry_free)

// A stack is its leaf's index plus one, or 0 for none. Gives 0 once copies take half of the window.
uint32_t carry_stack(Carry *carry, uint32_t stack);
