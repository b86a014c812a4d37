#include "store/sqlite/read/grouper.h"

enum {
    SUMS_PER_ROW_MAX = 10
};

typedef struct {
    struct {
        uint32_t dso;
        Symbol symbol;
    } key;
    uint32_t slot;
} NamedSlot;

Grouper grouper_new(FileSnapshot *snapshot, const Grouping *grouping)
{
    return (Grouper){
        .snapshot = snapshot,
        .grouping = grouping,
        .grouped = keys_of_grouping(grouping),
        .selected = keys_of_filter(&snapshot->base.filter),
        .contexts = tuple_table_new(sizeof(Cells), sizeof(Cells)),
        .task_contexts = flat_map_new(3),
        .slots = sparse_array_new(),
        .functions = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1),
        .named_slots = TUPLE_TABLE_NEW(NamedSlot),
    };
}

void grouper_clear(Grouper *grouper)
{
    tuple_table_free(grouper->named_slots);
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

static Cells fill_cells(const Grouper *grouper, Cells cells, KeyScope scope,
                        const KeyValues *values)
{
    for (size_t i = 0; i < grouper->grouping->key_count; i++) {
        const SortKey *key = &grouper->grouping->keys[i];
        if (key->scope == scope) {
            cells.at[i] = values->of[key->id];
        }
    }
    return cells;
}

const Cells *grouper_context_cells(const Grouper *grouper, uint32_t context)
{
    return tuple_table_at(grouper->contexts, context - 1);
}

uint32_t grouper_context_of(Grouper *grouper, Cells cells)
{
    return tuple_table_intern(grouper->contexts, &cells, NULL) + 1;
}

uint32_t grouper_window_context(Grouper *grouper, const Window *window)
{
    return grouper_context_of(grouper, window_cells(grouper->snapshot, window, grouper->grouping));
}

static bool tells_threads_apart(const Grouper *grouper)
{
    return ((grouper->grouped | grouper->selected) & THREAD_KEYS) != 0;
}

static uint32_t find_task_context(Grouper *grouper, uint32_t window_context, const BlobTask *task)
{
    const Cells *cells = grouper_context_cells(grouper, window_context);
    IdResolver *resolver = grouper->snapshot->resolver;
    KeyValues values = *resolver_program(resolver, task->program);

    values.of[KEY_COMM] = resolver_name(resolver, task->comm);
    if (tells_threads_apart(grouper)) {
        ThreadValues thread = thread_values(task->pid, task->tid, task->comm != 0);
        values.of[KEY_PID] = resolver_intern(resolver, thread.pid.text);
        values.of[KEY_TID] = resolver_intern(resolver, thread.tid.text);
    }
    return resolver_keeps(resolver, TASK_KEYS, &values)
               ? grouper_context_of(grouper, fill_cells(grouper, *cells, SCOPE_TASK, &values))
               : 0;
}

uint32_t grouper_task_context(Grouper *grouper, uint32_t window_context, const BlobTask *task)
{
    if (tells_threads_apart(grouper)) {
        return find_task_context(grouper, window_context, task);
    }
    uint32_t *known =
        FLAT_MAP_PUT(&grouper->task_contexts, window_context, task->comm, task->program);
    if (*known == 0) {
        *known = find_task_context(grouper, window_context, task) + 1;
    }
    return *known - 1;
}

uint32_t grouper_with_source(Grouper *grouper, uint32_t context, Source source)
{
    KeyValues values = source_values(source);

    return grouper_context_of(grouper, fill_cells(grouper, *grouper_context_cells(grouper, context),
                                                  SCOPE_SITE, &values));
}

bool grouper_reads_functions(const Grouper *grouper)
{
    KeySet grouped = grouper->grouped & FUNCTION_KEYS;

    return (grouper->selected & FUNCTION_KEYS) != 0 || (grouped != 0 && grouped != FUNCTION_KEYS);
}

static uint32_t add_slot(Grouper *grouper, uint32_t function)
{
    return g_array_append_val(grouper->functions, function)->len - 1;
}

// With both dso and sym every function is a row of its own, so no name is needed to tell.
static uint32_t find_slot(Grouper *grouper, uint32_t id)
{
    NamedSlot wanted = {0};

    if (grouper->model != NULL) {
        return *sparse_array_at(grouper->slots_from_model, grouper_slot(grouper->model, id)) + 1;
    }

    if ((grouper->grouped & FUNCTION_KEYS) == FUNCTION_KEYS) {
        return add_slot(grouper, id);
    }
    if ((grouper->grouped & KEY_BIT(KEY_DSO)) != 0) {
        wanted.key.dso = resolver_function(grouper->snapshot->resolver, id)->dso;
    } else if ((grouper->grouped & KEY_BIT(KEY_SYM)) != 0) {
        wanted.key.symbol = resolver_function(grouper->snapshot->resolver, id)->symbol;
    }
    NamedSlot *entry = tuple_table_put(grouper->named_slots, &wanted.key, NULL);
    return entry->slot = entry->slot ?: add_slot(grouper, id);
}

uint32_t grouper_learn_function(Grouper *grouper, uint32_t function)
{
    bool is_kept = (grouper->selected & FUNCTION_KEYS) == 0 ||
                   resolver_function(grouper->snapshot->resolver, function)->kept;

    return *sparse_array_at(grouper->slots, function) = find_slot(grouper, function) << 1 | is_kept;
}

static const Function *slot_function(Grouper *grouper, uint32_t slot)
{
    return resolver_function(grouper->snapshot->resolver,
                             g_array_index(grouper->functions, uint32_t, slot));
}

Symbol grouper_symbol(Grouper *grouper, uint32_t slot)
{
    return (grouper->grouped & KEY_BIT(KEY_SYM)) != 0 ? slot_function(grouper, slot)->symbol
                                                      : (Symbol){0};
}

Cells grouper_cells(Grouper *grouper, uint32_t context, uint32_t slot)
{
    const Function *function = slot_function(grouper, slot);
    KeyValues values = {.of = {[KEY_DSO] = function->dso, [KEY_SYM] = function->symbol.name}};

    return fill_cells(grouper, *grouper_context_cells(grouper, context), SCOPE_FUNCTION, &values);
}
