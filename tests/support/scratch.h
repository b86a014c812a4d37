// A directory for one test's files.
#pragma once

#include <glib.h>

typedef char Scratch; // its path

Scratch *scratch_new(void);

// Removes it, with all that it holds.
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

// Writes a file below it, and the directories on the way.
void scratch_write(const Scratch *scratch, const char *path, const char *text);
