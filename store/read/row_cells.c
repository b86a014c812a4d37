#include "store/read/row_cells.h"

// `*at` is NULL if all values of its scope are unknown.
static const char *next_value(const char **at)
{
    const char *value = *at ?: "";

    *at = *at != NULL ? value + strlen(value) + 1 : NULL;
    return value;
}

SampleRow row_cells_unpack(Snapshot *snapshot, const Grouping *grouping, int64_t bucket_ns,
                           const char *const packed[static SCOPE_COUNT])
{
    const char **cells = arena_alloc(snapshot->arena, grouping->key_count * sizeof *cells);
    SampleRow row = {.cells = cells, .bucket_ns = bucket_ns, .build_id = ""};
    const char *values[SCOPE_COUNT];

    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        values[scope] = *packed[scope] != '\0' ? packed[scope] + strlen(KEY_VALUES_START) : NULL;
    }
    for (size_t i = 0; i < grouping->key_count; i++) {
        const SortKey *key = &grouping->keys[i];
        cells[i] = next_value(&values[key->scope]);
        if (key->id == KEY_TIME) {
            cells[i] = snapshot_time_cell(snapshot, bucket_ns);
        } else if (key->id == KEY_SYM) {
            row.kind = (Pfleet__Kind)*next_value(&values[key->scope]);
            row.build_id = next_value(&values[key->scope]);
        }
    }
    return row;
}
