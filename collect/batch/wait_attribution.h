// Which function a wait is put down to. Every wait ends in the scheduler, and most pass through the
// same few wrappers, so a stack's leaf would tell nothing.
#pragma once

#include "model/batch_builder.h"

// Of a stack's frames that rank highest, the innermost is blamed.
typedef enum {
    WAIT_RANK_NEVER,
    WAIT_RANK_SCHEDULER,
    WAIT_RANK_KERNEL,
    WAIT_RANK_SYSTEM_LIBRARY,
    WAIT_RANK_LANGUAGE_RUNTIME,
    WAIT_RANK_PROGRAM,
} WaitRank;

WaitRank wait_attribution_rank(const FunctionInfo *function);

// Adds the function that stands for another's waits, "read_config [blocked]", and gives its number.
uint32_t wait_attribution_add_leaf(BatchBuilder *builder, const FunctionInfo *function);
