// Which function a wait is put down to. Every wait ends in the scheduler, and most pass through the
// same few wrappers, so a stack's leaf would tell nothing.
#pragma once

#include "model/batch_builder.h"

// Of a stack's frames that rank highest, the innermost is blamed.
typedef enum {
    BLAME_NEVER,
    BLAME_SCHEDULER,
    BLAME_KERNEL,
    BLAME_SYSTEM_LIBRARY,
    BLAME_LANGUAGE_RUNTIME,
    BLAME_PROGRAM,
} BlameRank;

BlameRank blame_rank(const FunctionInfo *function);

// Adds the function that stands for another's waits, "read_config [blocked]", and gives its number.
uint32_t blame_add_leaf(BatchBuilder *builder, const FunctionInfo *function);
