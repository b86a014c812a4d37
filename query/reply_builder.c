#include "query/reply_builder.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
    LISTED_MAX = 8
};

void reply_notice(ReplyBuilder *builder, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) line = g_string_new(text);
    g_string_replace(line, "\nhint: ", "; ", 0);
    REPLY_APPEND(builder, builder->reply, notices, arena_strdup(builder->arena, line->str));
}

char **reply_cells(ReplyBuilder *builder, const char *const *cells, size_t *count)
{
    *count = builder->parsed->grouping.key_count;
    char **copy = arena_alloc(builder->arena, *count * sizeof *copy);

    for (size_t i = 0; i < *count; i++) {
        copy[i] = arena_strdup(builder->arena, cells[i]);
    }
    return copy;
}

int reply_compare_cells(const ReplyBuilder *builder, const char *const *first,
                        const char *const *second)
{
    int order = 0;

    for (size_t i = 0; i < builder->parsed->grouping.key_count && order == 0; i++) {
        order = strcmp(first[i], second[i]);
    }
    return order;
}

int reply_compare_rows(const ReplyBuilder *builder, const SampleRow *first, const SampleRow *second)
{
    int order = reply_compare_cells(builder, first->cells, second->cells);

    if (order == 0) {
        order = (int)first->kind - (int)second->kind;
    }
    return order != 0 ? order : strcmp(first->build_id, second->build_id);
}

bool reply_open_snapshot(ReplyBuilder *builder, const Filter *filter, const Grouping *grouping,
                         const char *table_name, Snapshot **snapshot, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *snapshot = snapshot_open(builder->store, filter, grouping, &failure);
    if (*snapshot == NULL && !error_is(failure, ERROR_NO_DATA)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (*snapshot == NULL) {
        reply_notice(builder, "for %s, %s", table_name, failure->message);
        return true;
    }
    const GPtrArray *caveats = snapshot_coverage(*snapshot)->caveats;
    for (size_t i = 0; i < caveats->len; i++) {
        const char *caveat = caveats->pdata[i];
        if (!g_ptr_array_find_with_equal_func(builder->coverage->caveats, caveat, g_str_equal,
                                              NULL)) {
            reply_notice(builder, "for %s, %s", table_name, caveat);
        }
    }
    return true;
}

size_t reply_row_count(const ReplyBuilder *builder, size_t count)
{
    size_t top = builder->parsed->query->top;

    return top > 0 ? MIN(top, count) : count;
}

const char *reply_list(ReplyBuilder *builder, const GPtrArray *names)
{
    g_autofree char *list = text_summary((char *const *)names->pdata, names->len, LISTED_MAX);

    return arena_strdup(builder->arena, list);
}
