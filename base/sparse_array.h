// An array of numbers with any 32-bit index, which takes memory only near the indexes in use.
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    SPARSE_PAGE_SIZE = 4096
};

typedef GPtrArray SparseArray;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SparseArray, g_ptr_array_unref)

static inline SparseArray *sparse_array_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

// The number starts as 0, and never moves.
static inline uint32_t *sparse_array_at(SparseArray *array, uint32_t index)
{
    uint32_t page = index / SPARSE_PAGE_SIZE;

    if (G_UNLIKELY(page >= array->len)) {
        g_ptr_array_set_size(array, (int)page + 1);
    }
    if (G_UNLIKELY(array->pdata[page] == NULL)) {
        array->pdata[page] = g_new0(uint32_t, SPARSE_PAGE_SIZE);
    }
    return (uint32_t *)array->pdata[page] + index % SPARSE_PAGE_SIZE;
}
