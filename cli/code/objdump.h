// Disassembles, by running objdump.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

// The text lives in the arena.
typedef void (*InstructionSink)(void *context, uint64_t address, const char *text);

// Hands over the instructions from `start` up to `end`, in order. Fails if there are none.
bool objdump_disassemble(const char *path, uint64_t start, uint64_t end, Arena *arena,
                         InstructionSink sink, void *context, GError **error);
