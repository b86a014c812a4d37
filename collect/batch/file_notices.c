#include "collect/batch/file_notices.h"

#include "model/batch_check.h"

// A bit for each distinct text.
typedef uint32_t NoticeSet;

G_STATIC_ASSERT(BATCH_NOTICES_MAX <= 8 * sizeof(NoticeSet));

// Returns each piece of code's set, indexed by a node's `code`, and fills `texts` with the distinct
// notices. Notices that a batch has no room for are in no set.
static NoticeSet *find_sets_of_code(const GPtrArray *notices, GPtrArray *texts)
{
    NoticeSet *sets = g_new0(NoticeSet, CODE_FIRST_FILE + notices->len);

    for (guint i = 0; i < notices->len; i++) {
        guint bit = 0;
        if (notices->pdata[i] == NULL) {
            continue;
        }
        if (!g_ptr_array_find_with_equal_func(texts, notices->pdata[i], g_str_equal, &bit)) {
            bit = texts->len;
            g_ptr_array_add(texts, notices->pdata[i]);
        }
        sets[CODE_FIRST_FILE + i] = bit < BATCH_NOTICES_MAX ? 1U << bit : 0;
    }
    return sets;
}

static NoticeSet *find_sets_of_tasks(const SampleWindow *window, const NoticeSet *of_code)
{
    uint32_t node_count = tuple_table_count(window->nodes);
    g_autofree NoticeSet *of_stack = g_new0(NoticeSet, node_count + 1); // by index plus one
    NoticeSet *of_task = g_new0(NoticeSet, tuple_table_count(window->tasks) + 1);

    for (uint32_t i = 0; i < node_count; i++) {
        const StackNode *node = tuple_table_at(window->nodes, i);
        of_stack[i + 1] = of_stack[node->parent] | of_code[node->code];
    }
    for (uint32_t i = 0; i < tuple_table_count(window->rows); i++) {
        const WindowRow *row = tuple_table_at(window->rows, i);
        of_task[row->key.task] |= of_stack[row->key.node + 1];
    }
    return of_task;
}

void file_notices_add(const SampleWindow *window, const GPtrArray *notices,
                      const uint32_t *task_numbers, BatchBuilder *builder)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autofree NoticeSet *of_code = find_sets_of_code(notices, texts);

    if (texts->len == 0) {
        return;
    }
    g_autofree NoticeSet *of_task = find_sets_of_tasks(window, of_code);
    for (uint32_t i = 0; i < tuple_table_count(window->tasks); i++) {
        for (NoticeSet set = of_task[i]; set != 0; set &= set - 1) {
            batch_add_task_notice(builder, texts->pdata[__builtin_ctz(set)], task_numbers[i]);
        }
    }
}
