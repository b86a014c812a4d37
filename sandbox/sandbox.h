// The restrictions under which the helper process parses untrusted files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Gives up root and every capability for good, limits memory, and leaves only the system calls
// that work on descriptors which the process has been handed. It cannot open a file after this.
bool sandbox_enter(size_t memory_max);
