// Finds where a function starts, by its name. This runs in the helper process.
#pragma once

#include "sandbox/protocol.h"

// Appends flags, the nearest name if nothing matches, and the ELF address of each match.
void function_search_answer(int fd, int debug_fd, const char *wanted, GString *answer);
