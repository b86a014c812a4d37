// The helper's answer to "where does this function start?".
#pragma once

#include "sandbox/protocol.h"

// Appends flags, the nearest name if nothing matches, and the ELF address of each match.
void function_search_answer(int fd, int debug_fd, const char *wanted, GString *answer);
