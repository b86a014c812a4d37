// Everything that the helper has learnt of one binary or JIT. It keeps no descriptor.
#pragma once

#include "sandbox/protocol.h"

typedef struct Module Module;

Module *module_new(const HelperRequest *request, const int fds[CODE_FD_COUNT]);
void module_free(Module *module);

// The debug file, or -1 if there is none that belongs to the binary.
int module_debug_fd(const HelperRequest *request, const int fds[CODE_FD_COUNT]);

// Whether the module was made from the files and with the limits of this request.
bool module_serves(const Module *module, const HelperRequest *request);

// Appends the flags and names that answer a request.
void module_answer(Module *module, const int fds[CODE_FD_COUNT], const uint64_t *addresses,
                   size_t count, GString *answer);
