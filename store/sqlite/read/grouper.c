#include "store/sqlite/read/grouper.h"

#include "store/read/row_cells.h"

enum {
    SUMS_PER_ROW_MAX = 10
};

Grouper grouper_new(FileSnapshot *snapshot, const Grouping *grouping)
{
    return (Grouper){
        .snapshot = snapshot,
        .grouping = grouping,
        .contexts = tuple_table_new(sizeof(RowContext), sizeof(RowContext)),
        .host_contexts = sparse_array_new(),
        .task_contexts = flat_map_new(3),
        .slots = sparse_array_new(),
        .functions = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1),
        .slots_by_values = sparse_array_new(),
    };
}

void grouper_clear(Grouper *grouper)
{
    g_ptr_array_unref(grouper->slots_by_values);
    g_array_unref(grouper->functions);
    g_ptr_array_unref(grouper->slots);
    flat_map_clear(&grouper->task_contexts);
    g_ptr_array_unref(grouper->host_contexts);
    tuple_table_free(grouper->contexts);
}

void grouper_check_size(const Grouper *grouper, size_t count)
{
    snapshot_check_count(grouper->grouping->top > 0 ? count / SUMS_PER_ROW_MAX : count,
                         sql_failure(grouper->snapshot->sql));
}

uint32_t grouper_number_context(Grouper *grouper, RowContext context)
{
    return tuple_table_intern(grouper->contexts, &context, NULL) + 1;
}

RowContext grouper_context(const Grouper *grouper, uint32_t number)
{
    return *(const RowContext *)tuple_table_at(grouper->contexts, number - 1);
}

static uint32_t number_values(Grouper *grouper, KeyScope scope, const KeySubject *subject)
{
    return resolver_intern_values(grouper->snapshot->resolver,
                                  key_values_pack(grouper->grouping, scope, subject));
}

static uint32_t find_host_context(Grouper *grouper, uint32_t host_info)
{
    FileSnapshot *snapshot = grouper->snapshot;
    const KnownHostInfo *known = resolver_host_info(snapshot->resolver, host_info);
    GString *fallbacks =
        key_values_pack_fallbacks(&snapshot->base.filter, grouper->grouping, &known->info);
    RowContext context = {
        .batch = number_values(grouper, SCOPE_BATCH, &(KeySubject){&known->info}),
        .task = resolver_intern_values(snapshot->resolver, fallbacks),
        .host = grouper->separates_hosts ? known->host : 0,
    };

    return grouper_number_context(grouper, context);
}

uint32_t grouper_window_context(Grouper *grouper, const Window *window)
{
    uint32_t *known = sparse_array_at(grouper->host_contexts, window->host_info);

    *known = *known ?: find_host_context(grouper, window->host_info);

    RowContext context = grouper_context(grouper, *known);
    context.bucket_ns = grouping_bucket_of(grouper->grouping, window->start_ns);
    return grouper_number_context(grouper, context);
}

static uint32_t find_task_context(Grouper *grouper, const Window *window, RowContext context,
                                  const BlobTask *task)
{
    IdResolver *resolver = grouper->snapshot->resolver;
    KeySubject subject = {
        .host_info = &resolver_host_info(resolver, window->host_info)->info,
        .pid = task->pid,
        .tid = task->tid,
        .thread = *resolver_thread(resolver, task->thread),
        .program = *resolver_program(resolver, task->program),
    };

    subject.has_ids = task_has_ids(task->pid, task->tid, subject.thread.text);
    if (!resolver_keeps(resolver, SCOPE_TASK, &subject)) {
        return 0;
    }
    context.task = number_values(grouper, SCOPE_TASK, &subject);
    return grouper_number_context(grouper, context);
}

// Threads come and go, so it pays to remember contexts only if no key depends on their ids.
void grouper_task_contexts(Grouper *grouper, const Window *window, const GArray *tasks,
                           uint32_t *contexts)
{
    uint32_t number = grouper_window_context(grouper, window);
    RowContext context = grouper_context(grouper, number);
    bool has_thread_ids = detail_has_thread_ids(&grouper->snapshot->base.filter, grouper->grouping);

    for (size_t i = 0; i < tasks->len; i++) {
        const BlobTask *task = &g_array_index(tasks, BlobTask, i);
        if (has_thread_ids) {
            contexts[i] = find_task_context(grouper, window, context, task);
            continue;
        }
        uint32_t *known =
            FLAT_MAP_PUT(&grouper->task_contexts, number, task->thread, task->program);
        *known = *known ?: find_task_context(grouper, window, context, task) + 1;
        contexts[i] = *known - 1;
    }
}

uint32_t grouper_with_site(Grouper *grouper, uint32_t context, uint32_t site)
{
    RowContext changed = grouper_context(grouper, context);

    changed.site = site;
    return grouper_number_context(grouper, changed);
}

// Whether each id of a function is a row of its own, so that no name need be read to group them.
static bool has_row_per_function(const Grouper *grouper)
{
    return grouping_separates_functions(grouper->grouping) &&
           !grouper->snapshot->has_language_variants;
}

bool grouper_reads_functions(const Grouper *grouper)
{
    return filter_has_scope(&grouper->snapshot->base.filter, SCOPE_FUNCTION) ||
           (grouping_has_scope(grouper->grouping, SCOPE_FUNCTION) &&
            !has_row_per_function(grouper));
}

// It reads the function only if a key needs it.
static uint32_t function_values(Grouper *grouper, uint32_t function)
{
    uint32_t id = grouping_has_scope(grouper->grouping, SCOPE_FUNCTION) ? function : 0;
    KeySubject subject = {.function = resolver_function(grouper->snapshot->resolver, id)};

    return number_values(grouper, SCOPE_FUNCTION, &subject);
}

static uint32_t add_slot(Grouper *grouper, uint32_t function)
{
    return g_array_append_val(grouper->functions, function)->len - 1;
}

static uint32_t find_slot(Grouper *grouper, uint32_t function)
{
    if (grouper->model != NULL) {
        uint32_t slot = grouper_slot(grouper->model, function);
        return *sparse_array_at(grouper->slots_from_model, slot) + 1;
    }
    if (has_row_per_function(grouper)) {
        return add_slot(grouper, function);
    }
    uint32_t *slot = sparse_array_at(grouper->slots_by_values, function_values(grouper, function));
    return *slot = *slot ?: add_slot(grouper, function);
}

uint32_t grouper_learn_function(Grouper *grouper, uint32_t function)
{
    IdResolver *resolver = grouper->snapshot->resolver;
    bool is_kept = !filter_has_scope(&grouper->snapshot->base.filter, SCOPE_FUNCTION) ||
                   resolver_keeps(resolver, SCOPE_FUNCTION,
                                  &(KeySubject){.function = resolver_function(resolver, function)});

    return *sparse_array_at(grouper->slots, function) = find_slot(grouper, function) << 1 | is_kept;
}

SampleRow grouper_describe(Grouper *grouper, uint32_t context, uint32_t slot)
{
    FileSnapshot *snapshot = grouper->snapshot;
    RowContext parts = grouper_context(grouper, context);
    uint32_t function = g_array_index(grouper->functions, uint32_t, slot);
    const char *packed[SCOPE_COUNT] = {
        [SCOPE_BATCH] = resolver_text(snapshot->resolver, parts.batch),
        [SCOPE_TASK] = resolver_text(snapshot->resolver, parts.task),
        [SCOPE_FUNCTION] = resolver_text(snapshot->resolver, function_values(grouper, function)),
        [SCOPE_SITE] = resolver_text(snapshot->resolver, parts.site),
    };

    return row_cells_unpack(&snapshot->base, grouper->grouping, parts.bucket_ns, packed);
}
