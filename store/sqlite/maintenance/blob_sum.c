#include "store/sqlite/maintenance/blob_sum.h"

#include "base/flat_map.h"
#include "base/large_memory.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/inclusive_weights.h"

enum {
    LOOK_AHEAD = 16,
    FIRST_ROOM = 256,
};

typedef struct {
    uint32_t leaf;
    uint32_t stack;
    uint32_t task;
    uint32_t next; // the number of the same task's row before this one
    uint64_t samples;
    uint64_t children_samples;
    Sum weight;
    Sum children_weight;
} SummedRow;

typedef struct {
    BlobTask key;
    uint32_t last_row;
} SummedTask;

struct BlobSum {
    TupleTable *tasks;
    FlatMap numbers;
    SummedRow *rows; // from 1
    uint32_t count;
    uint32_t room;
};

BlobSum *blob_sum_new(void)
{
    BlobSum *sum = g_new(BlobSum, 1);

    *sum = (BlobSum){TUPLE_TABLE_NEW(SummedTask), flat_map_new(3), g_new(SummedRow, FIRST_ROOM), 0,
                     FIRST_ROOM};
    return sum;
}

void blob_sum_free(BlobSum *sum)
{
    g_free(sum->rows);
    flat_map_clear(&sum->numbers);
    tuple_table_free(sum->tasks);
    g_free(sum);
}

static inline SummedRow *row_for(BlobSum *sum, uint32_t leaf, uint32_t stack, uint32_t task)
{
    uint32_t *number = FLAT_MAP_PUT(&sum->numbers, leaf, stack, task);

    if (*number == 0) {
        SummedTask *owner = tuple_table_at(sum->tasks, task);
        *number = ++sum->count;
        if (sum->count == sum->room) {
            sum->room *= 2;
            sum->rows = LARGE_RENEW(SummedRow, sum->rows, sum->room);
        }
        sum->rows[*number] = (SummedRow){leaf, stack, task, owner->last_row};
        owner->last_row = *number;
    }
    return &sum->rows[*number];
}

// By the blob's tasks.
static uint32_t *number_tasks(BlobSum *sum, const Blob *blob)
{
    uint32_t *tasks = g_new(uint32_t, blob->tasks->len + 1);

    for (size_t i = 0; i < blob->tasks->len; i++) {
        const BlobTask *task = &g_array_index(blob->tasks, BlobTask, i);
        BlobTask kept = {.thread = task->thread, .program = task->program};
        tasks[i] = tuple_table_intern(sum->tasks, &kept, NULL);
    }
    return tasks;
}

void blob_sum_add(BlobSum *sum, const Blob *blob, bool is_summary)
{
    g_autofree uint32_t *tasks = number_tasks(sum, blob);

    for (size_t i = 0; i < blob->count; i++) {
        size_t ahead = MIN(i + LOOK_AHEAD, blob->count - 1);
        FLAT_MAP_PREFETCH(&sum->numbers, (uint32_t)blob->leaf[ahead], (uint32_t)blob->stack[ahead],
                          tasks[blob->task[ahead]]);
        SummedRow *summed =
            row_for(sum, (uint32_t)blob->leaf[i], (uint32_t)blob->stack[i], tasks[blob->task[i]]);
        summed->samples += blob->samples[i];
        summed->weight += blob->weight[i];
        if (is_summary) {
            summed->children_samples += blob->children_samples[i];
            summed->children_weight += blob->children_weight[i];
        }
    }
}

typedef struct {
    BlobSum *summary;
    const Tree *tree;
    uint32_t task;
} TaskSummary;

static SummedRow *row_of_frame(const TaskSummary *work, uint32_t number)
{
    const TreeFrame *frame = &work->tree->frames[number];

    return row_for(work->summary, summary_leaf(frame->owner, frame->is_truncated), 0, work->task);
}

static void credit_frame(void *context, uint32_t frame, const Amount *amount)
{
    SummedRow *summed = row_of_frame(context, frame);

    summed->children_samples += amount->samples;
    summed->children_weight += amount->weight;
}

static bool summarize_task(TaskSummary *work, const BlobSum *stacks, uint32_t last,
                           InclusiveWeights *inclusive)
{
    for (uint32_t number = last; number != 0; number = stacks->rows[number].next) {
        const SummedRow *stack = &stacks->rows[number];
        if (stack->leaf - 1 >= work->tree->frame_count) {
            return false;
        }
        SummedRow *summed = row_of_frame(work, stack->leaf);
        summed->samples += stack->samples;
        summed->weight += stack->weight;
        inclusive_weights_add(inclusive,
                              ordinals_find(&work->tree->node_ordinals, stack->leaf, stack->stack),
                              &(Amount){stack->weight, stack->samples});
    }
    inclusive_weights_finish(inclusive, credit_frame, work);
    return true;
}

bool blob_sum_summarize(BlobSum *summary, const BlobSum *stacks, const Tree *tree)
{
    g_autofree uint32_t *owners = g_new(uint32_t, tree->frame_count + 1);
    g_autoptr(InclusiveWeights) inclusive = inclusive_weights_new(tree, owners);
    bool is_sound = true;

    for (uint32_t i = 0; i <= tree->frame_count; i++) {
        owners[i] = tree->frames[i].owner;
    }
    for (uint32_t i = 0; i < tuple_table_count(stacks->tasks) && is_sound; i++) {
        const SummedTask *task = tuple_table_at(stacks->tasks, i);
        // The thread's entry has the attributes that last, so a summary needs no program.
        uint32_t thread =
            tuple_table_intern(summary->tasks, &(BlobTask){.thread = task->key.thread}, NULL);
        is_sound = summarize_task(&(TaskSummary){summary, tree, thread}, stacks, task->last_row,
                                  inclusive);
    }
    return is_sound;
}

// Takes as much as a row can hold.
static uint64_t take_weight(Sum *weight)
{
    uint64_t taken = (uint64_t)MIN(*weight, UINT64_MAX);

    *weight -= taken;
    return taken;
}

GBytes *blob_sum_pack(const BlobSum *sum)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(BlobTask));
    g_autoptr(GArray) rows = g_array_sized_new(false, false, sizeof(BlobRow), sum->count);

    for (uint32_t i = 0; i < tuple_table_count(sum->tasks); i++) {
        g_array_append_vals(tasks, tuple_table_at(sum->tasks, i), 1);
    }
    for (uint32_t number = 1; number <= sum->count; number++) {
        SummedRow left = sum->rows[number];
        do {
            BlobRow row = {left.leaf,
                           left.stack,
                           0,
                           left.task,
                           left.samples,
                           take_weight(&left.weight),
                           left.children_samples,
                           take_weight(&left.children_weight)};
            g_array_append_val(rows, row);
            left.samples = left.children_samples = 0;
        } while (left.weight > 0 || left.children_weight > 0);
    }
    return blob_pack(tasks, rows, NULL);
}
