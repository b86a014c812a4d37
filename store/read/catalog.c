// Puts what an engine lists of its hosts, events and captures into the promised order.
#include <string.h>

#include "base/text.h"
#include "store/read/engine_reader.h"

// An event's name comes once for each unit that it has had.
static void sort_distinct(GPtrArray *names)
{
    g_ptr_array_sort(names, text_compare);
    for (size_t i = names->len; i-- > 1;) {
        if (strcmp(names->pdata[i], names->pdata[i - 1]) == 0) {
            g_ptr_array_remove_index(names, i);
        }
    }
}

StoreCatalog *store_catalog(Store *store, const char *capture, GError **error)
{
    g_autoptr(StoreCatalog) catalog = g_new0(StoreCatalog, 1);

    catalog->hosts = g_ptr_array_new_with_free_func(g_free);
    catalog->events = g_ptr_array_new_with_free_func(g_free);
    if (!store->engine->reader->catalog(store, capture, catalog, error)) {
        return NULL;
    }
    sort_distinct(catalog->hosts);
    sort_distinct(catalog->events);
    return g_steal_pointer(&catalog);
}

void store_catalog_free(StoreCatalog *catalog)
{
    g_ptr_array_unref(catalog->events);
    g_ptr_array_unref(catalog->hosts);
    g_free(catalog);
}

static void clear_outline(void *capture)
{
    g_free(((CaptureOutline *)capture)->name);
}

static int compare_newest_first(const void *a, const void *b)
{
    const CaptureOutline *first = a;
    const CaptureOutline *second = b;

    if (first->start_ns != second->start_ns) {
        return first->start_ns > second->start_ns ? -1 : 1;
    }
    return strcmp(first->name, second->name);
}

GArray *store_captures(Store *store, GError **error)
{
    g_autoptr(GArray) captures = g_array_new(false, false, sizeof(CaptureOutline));

    g_array_set_clear_func(captures, clear_outline);
    if (!store->engine->reader->captures(store, captures, error)) {
        return NULL;
    }
    g_array_sort(captures, compare_newest_first);
    return g_steal_pointer(&captures);
}
