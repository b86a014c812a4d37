#include "store/sqlite/read/grouper.h"

enum {
    SUMS_PER_ROW_MAX = 10
};

Grouper grouper_new(FileSnapshot *snapshot, const Grouping *grouping)
{
    return (Grouper){
        .snapshot = snapshot,
        .grouping = grouping,
        .contexts = tuple_table_new(sizeof(RowContext), sizeof(RowContext)),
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
    tuple_table_free(grouper->contexts);
}

void grouper_check_size(const Grouper *grouper, size_t count)
{
    snapshot_check_size(grouper->snapshot,
                        grouper->grouping->top > 0 ? count / SUMS_PER_ROW_MAX : count);
}

uint32_t grouper_number_context(Grouper *grouper, RowContext context)
{
    return tuple_table_intern(grouper->contexts, &context, NULL) + 1;
}

RowContext grouper_context(const Grouper *grouper, uint32_t number)
{
    return *(const RowContext *)tuple_table_at(grouper->contexts, number - 1);
}

static const HostInfo *host_info_of(FileSnapshot *snapshot, const Window *window)
{
    return &resolver_host_info(snapshot->resolver, window->host_info)->facts;
}

RowContext window_context(FileSnapshot *snapshot, const Window *window, const Grouping *grouping)
{
    RowContext context = {window_cells(snapshot, window, grouping)};

    if (detail_has_fallbacks(&snapshot->base.filter, grouping)) {
        context.task = resolver_intern_values(
            snapshot->resolver, key_values_pack_fallbacks(&snapshot->base.filter, grouping,
                                                          host_info_of(snapshot, window)));
    }
    return context;
}

static uint32_t find_task_context(Grouper *grouper, const Window *window, RowContext context,
                                  const BlobTask *task)
{
    IdResolver *resolver = grouper->snapshot->resolver;
    KeySubject subject = {
        .host_info = host_info_of(grouper->snapshot, window),
        .pid = task->pid,
        .tid = task->tid,
        .thread = *resolver_thread(resolver, task->thread),
        .program = *resolver_program(resolver, task->program),
    };

    subject.has_ids = task_has_ids(task->pid, task->tid, subject.thread.text);
    if (!resolver_keeps(resolver, SCOPE_TASK, &subject)) {
        return 0;
    }
    context.task =
        resolver_intern_values(resolver, key_values_pack(grouper->grouping, SCOPE_TASK, &subject));
    return grouper_number_context(grouper, context);
}

// Threads come and go, so it pays to remember contexts only if no key depends on their ids.
void grouper_task_contexts(Grouper *grouper, const Window *window, const GArray *tasks,
                           uint32_t *contexts)
{
    RowContext context = window_context(grouper->snapshot, window, grouper->grouping);
    uint32_t number = grouper_number_context(grouper, context);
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

bool grouper_reads_functions(const Grouper *grouper)
{
    return filter_has_scope(&grouper->snapshot->base.filter, SCOPE_FUNCTION) ||
           (grouping_has_scope(grouper->grouping, SCOPE_FUNCTION) &&
            !grouping_separates_functions(grouper->grouping));
}

static uint32_t function_values(Grouper *grouper, uint32_t function)
{
    IdResolver *resolver = grouper->snapshot->resolver;

    if (!grouping_has_scope(grouper->grouping, SCOPE_FUNCTION)) {
        return 0;
    }
    KeySubject subject = {.function = resolver_function(resolver, function)};
    return resolver_intern_values(resolver,
                                  key_values_pack(grouper->grouping, SCOPE_FUNCTION, &subject));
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
    if (grouping_separates_functions(grouper->grouping)) {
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
    RowContext parts = grouper_context(grouper, context);
    SampleRow row = {cells_text(grouper->snapshot, &parts.window, grouper->grouping),
                     .bucket_ns = parts.window.bucket_ns, .build_id = ""};
    uint32_t values[] = {
        [SCOPE_TASK] = parts.task,
        [SCOPE_FUNCTION] =
            function_values(grouper, g_array_index(grouper->functions, uint32_t, slot)),
        [SCOPE_SITE] = parts.site,
    };

    for (KeyScope scope = SCOPE_TASK; scope <= SCOPE_SITE; scope++) {
        key_values_unpack(grouper->grouping, scope,
                          resolver_text(grouper->snapshot->resolver, values[scope]), &row);
    }
    return row;
}
