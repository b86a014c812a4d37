#include "store/clickhouse/read/classes.h"

#include "base/cursor.h"

Classes classes_new(void)
{
    Classes classes = {ids_new(), ids_new(), string_table_new(), ids_new(), g_string_new(NULL)};

    ids_add(classes.firsts, 0);
    return classes;
}

void classes_clear(Classes *classes)
{
    g_array_unref(classes->from);
    g_array_unref(classes->to);
    string_table_free(classes->values);
    g_array_unref(classes->firsts);
    g_string_free(classes->joined, true);
}

void classes_map(Classes *classes, uint64_t id, uint64_t first)
{
    if (id != first) {
        ids_add(classes->from, id);
        ids_add(classes->to, first);
    }
}

void classes_add(Classes *classes, uint64_t id, const char *const *values, size_t count)
{
    GString *joined = g_string_truncate(classes->joined, 0);

    for (size_t i = 0; i < count; i++) {
        put_string(joined, values[i]);
    }
    uint32_t number = string_table_intern_bytes(classes->values, joined->str,
                                                joined->len > count ? joined->len : 0);
    if (number == classes->firsts->len) {
        ids_add(classes->firsts, id);
    }
    classes_map(classes, id, ids_at(classes->firsts, number));
}
