// Other tools' names for binaries and functions, as pfleet's own recordings would have them.
#pragma once

#include "model/batch_builder.h"

// The kind and dso of code that was mapped from `path`. The text is that of `path` or the arena.
FunctionInfo naming_binary(const char *path, Arena *arena);

// Demangled; NULL for what stands for no name.
const char *naming_function(const char *symbol, Arena *arena);

// Without its rate and precision, and by its canonical name, whatever this machine can open.
char *naming_event(const char *written);

const char *naming_base(const char *path);
