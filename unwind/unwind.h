// Registers, stack bytes and a source of rules in; addresses out. Knows nothing of names or files.
#pragma once

#include "unwind/rule.h"

// The rule at an address, valid until the next call; NULL if no code is mapped there. For code
// without CFI it gives one of the architecture's rules.
typedef const UnwindRule *(*RuleSource)(void *context, uint64_t address);

// The registers of a sample that was taken with the architecture's `perf_registers`.
void registers_from_sample(Registers *registers, const uint64_t *sampled);

// A leaf's return address, if by its rule that is still in the link register. A walk of frame
// pointers misses such a caller.
bool unwind_unsaved_caller(const Registers *registers, const UnwindRule *rule, uint64_t *caller);

// Walks from the leaf towards the root, calling `rule_at` once for each frame, with an address
// inside that frame's instruction. The last call may be for one that is no code. Stops after
// `frames_max`, and returns whether it reached the root.
bool unwind(Registers *registers, const StackCopy *stack, size_t frames_max, RuleSource rule_at,
            void *context);
