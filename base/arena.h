// Memory that is freed all at once: the home of messages and of tables' text.
#pragma once

#include <glib.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

// The bytes handed out so far.
size_t arena_size(const Arena *arena);

// Not cleared; aligned for pointers and 64-bit numbers.
void *arena_alloc(Arena *arena, size_t size);

// A copy with a NUL after it.
char *arena_copy(Arena *arena, const void *bytes, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Makes room for one more item in an array that only this function has ever sized.
void *arena_grow(Arena *arena, void *items, size_t count, size_t item_size);
