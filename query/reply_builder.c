#include "query/reply_builder.h"

#include <string.h>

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
