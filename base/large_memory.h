// Large arrays that are read at random. Huge pages spare them most page faults and TLB misses.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

// Takes and gives what malloc() gave, best before it is first used.
static inline void *prefer_huge_pages(void *memory, size_t size)
{
    size_t lead = (uintptr_t)memory % 4096;

    if (size >= (size_t)2 << 20) {
        madvise((char *)memory - lead, size + lead, MADV_HUGEPAGE);
    }
    return memory;
}

// As g_new0() and g_renew(); g_free() frees them.
#define LARGE_NEW0(Type, count) prefer_huge_pages(g_new0(Type, count), (count) * sizeof(Type))
#define LARGE_RENEW(Type, items, count)                                                            \
    prefer_huge_pages(g_renew(Type, items, count), (count) * sizeof(Type))
