// Copies stacks from one window into the next, with the files that their names come from.
#pragma once

#include "collect/batch/sample_window.h"

typedef struct StackTransfer StackTransfer;

// Both windows must outlive the result.
StackTransfer *stack_transfer_new(const SampleWindow *from, SampleWindow *to);
void stack_transfer_free(StackTransfer *transfer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackTransfer, stack_transfer_free)

// Returns the stack's number in the new window. A stack's number is its leaf's index plus one, and
// 0 means none. Once the new window is half full, a stack that has not been copied yet gives 0.
uint32_t stack_transfer_copy(StackTransfer *transfer, uint32_t stack);
