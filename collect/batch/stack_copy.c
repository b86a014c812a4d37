#include "collect/batch/stack_copy.h"

typedef struct {
    uint64_t key;
    uint32_t code; // in the new window
} CarriedFile;

struct Carry {
    const SampleWindow *from;
    SampleWindow *to;
    uint32_t *copies; // for each stack of the old window, its number in the new one, or 0
    TupleTable *files;
    GArray *path; // of stacks, from a leaf to the first that has a copy
};

Carry *carry_new(const SampleWindow *from, SampleWindow *to)
{
    Carry *carry = g_new(Carry, 1);

    *carry = (Carry){from, to, g_new0(uint32_t, tuple_table_count(from->nodes) + 1),
                     TUPLE_TABLE_NEW(CarriedFile), g_array_new(false, false, sizeof(uint32_t))};
    return carry;
}

void carry_free(Carry *carry)
{
    g_free(carry->copies);
    tuple_table_free(carry->files);
    g_array_unref(carry->path);
    g_free(carry);
}

// A file may have been opened anew for each thread that blocked in it. One copy stays open.
static uint32_t carry_code(Carry *carry, uint32_t code)
{
    if (code < CODE_FIRST_FILE) {
        return code;
    }
    CodeFile *file = carry->from->files->pdata[code - CODE_FIRST_FILE];
    uint64_t key = file->source ?: (uintptr_t)file;
    CarriedFile *carried = tuple_table_put(carry->files, &key, NULL);

    carried->code = carried->code ?: window_add_file(carry->to, file);
    return carried->code;
}

static StackNode leaf_of(const Carry *carry, uint32_t stack)
{
    return *(const StackNode *)tuple_table_at(carry->from->nodes, stack - 1);
}

uint32_t carry_stack(Carry *carry, uint32_t stack)
{
    if (window_is_half_full(carry->to)) {
        return carry->copies[stack];
    }
    g_array_set_size(carry->path, 0);
    for (uint32_t at = stack; at != 0 && carry->copies[at] == 0; at = leaf_of(carry, at).parent) {
        g_array_append_val(carry->path, at);
    }
    for (guint i = carry->path->len; i-- > 0;) {
        uint32_t at = g_array_index(carry->path, uint32_t, i);
        StackNode node = leaf_of(carry, at);
        node.parent = carry->copies[node.parent];
        node.code = carry_code(carry, node.code);
        carry->copies[at] = window_add_node(carry->to, &node) + 1;
    }
    return carry->copies[stack];
}
