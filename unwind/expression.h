// The DWARF expressions that CFI uses for PLT stubs, signal frames and realigned stacks.
#pragma once

#include "unwind/rule.h"

// `first`, unless NULL, is pushed before the code runs. There are no branches, so it always ends.
bool expression_evaluate(const RegisterRule *register_rule, const uint64_t *first,
                         const Registers *registers, const StackCopy *stack, uint64_t *value);
