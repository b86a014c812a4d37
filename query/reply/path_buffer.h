// Text that grows along a path through a tree, and falls back as a depth-first walk does.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    GString *text;
    GArray *lengths; // of size_t: the text's length on arriving at each depth
} Trail;

static inline Trail trail_start(void)
{
    return (Trail){g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(size_t))};
}

static inline void trail_clear(Trail *trail)
{
    g_string_free(trail->text, TRUE);
    g_array_unref(trail->lengths);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trail, trail_clear)

// Keeps only what the ancestors of a node at `depth` added. Call it for every node.
static inline void trail_arrive(Trail *trail, uint32_t depth)
{
    if (depth < trail->lengths->len) {
        g_string_truncate(trail->text, g_array_index(trail->lengths, size_t, depth));
    }
    g_array_set_size(trail->lengths, depth + 1);
    g_array_index(trail->lengths, size_t, depth) = trail->text->len;
}
