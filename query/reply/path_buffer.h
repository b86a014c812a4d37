// The text of the current path in a depth-first walk. Each node appends its part, which is removed
// again when the walk leaves that node.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    GString *text;
    GArray *lengths; // of size_t: the text's length on arriving at each depth
} PathBuffer;

static inline PathBuffer path_buffer_start(void)
{
    return (PathBuffer){g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(size_t))};
}

static inline void path_buffer_clear(PathBuffer *path)
{
    g_string_free(path->text, TRUE);
    g_array_unref(path->lengths);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PathBuffer, path_buffer_clear)

// Keeps only what the ancestors of a node at `depth` added. Call it for every node.
static inline void path_buffer_enter(PathBuffer *path, uint32_t depth)
{
    if (depth < path->lengths->len) {
        g_string_truncate(path->text, g_array_index(path->lengths, size_t, depth));
    }
    g_array_set_size(path->lengths, depth + 1);
    g_array_index(path->lengths, size_t, depth) = path->text->len;
}
