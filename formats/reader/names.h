// Translates other tools' names for binaries, functions and events into those that pfleet's own
// recordings would have.
#pragma once

#include "model/batch_builder.h"

// The kind, dso and language of code that was mapped from `path`. The text points into `path` or
// into the arena.
FunctionInfo names_binary(const char *path, Arena *arena);

// The demangled name, or NULL if the symbol is empty or "[unknown]".
const char *names_function(const char *symbol, Arena *arena);

// The event's canonical name, without its rate and precision. This machine need not support it.
char *names_event(const char *written);

// The language that a source file's extension tells, or NULL.
const char *names_language(const char *source_file);

// The last component of a path.
const char *names_base(const char *path);
