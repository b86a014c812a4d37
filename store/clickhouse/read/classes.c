#include "store/clickhouse/read/classes.h"

Classes classes_new(void)
{
    Classes classes = {ids_new(), ids_new(), string_table_new(), ids_new()};

    ids_add(classes.firsts, 0);
    return classes;
}

void classes_clear(Classes *classes)
{
    g_array_unref(classes->from);
    g_array_unref(classes->to);
    string_table_free(classes->values);
    g_array_unref(classes->firsts);
}

void classes_map(Classes *classes, uint64_t id, uint64_t first)
{
    if (id != first) {
        ids_add(classes->from, id);
        ids_add(classes->to, first);
    }
}

void classes_add(Classes *classes, uint64_t id, GString *packed)
{
    g_autoptr(GString) values = packed;
    uint32_t number = string_table_intern_bytes(classes->values, values->str, values->len);

    if (number == classes->firsts->len) {
        ids_add(classes->firsts, id);
    }
    classes_map(classes, id, ids_at(classes->firsts, number));
}
