#include "base/arena.h"

#include <string.h>

enum {
    BLOCK_SIZE = 16384,
    ALIGNMENT = 8,
};

struct Arena {
    GSList *blocks;
    char *next;
    size_t room;
    size_t size;
};

Arena *arena_new(void)
{
    return g_new0(Arena, 1);
}

void arena_free(Arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    g_free(arena);
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

static void *add_block(Arena *arena, size_t size)
{
    arena->blocks = g_slist_prepend(arena->blocks, g_malloc(size));
    return arena->blocks->data;
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena->size += size;
    if (size > BLOCK_SIZE / 4) {
        return add_block(arena, size);
    }
    if (size > arena->room) {
        arena->next = add_block(arena, BLOCK_SIZE);
        arena->room = BLOCK_SIZE;
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

char *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);

    if (size > 0) {
        memcpy(copy, bytes, size);
    }
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_strdup(arena, text);
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t item_size)
{
    // The capacity is the next power of two, so it need not be stored.
    if ((count & (count - 1)) != 0) {
        return items;
    }
    void *larger = arena_alloc(arena, MAX(2 * count, 1) * item_size);
    return count > 0 ? memcpy(larger, items, count * item_size) : larger;
}
