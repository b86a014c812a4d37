#include "query/reply_builder.h"

#include <string.h>

#include "base/text.h"

enum {
    LISTED_MAX = 8
};

void answer_notice(Answer *answer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) line = g_string_new(text);
    g_string_replace(line, "\nhint: ", "; ", 0);
    ANSWER_APPEND(answer, answer->reply, notices, arena_strdup(answer->arena, line->str));
}

char **answer_cells(Answer *answer, const char *const *cells, size_t *count)
{
    *count = answer->question->grouping.key_count;
    char **copy = arena_alloc(answer->arena, *count * sizeof *copy);

    for (size_t i = 0; i < *count; i++) {
        copy[i] = arena_strdup(answer->arena, cells[i]);
    }
    return copy;
}

int answer_compare_cells(const Answer *answer, const char *const *first, const char *const *second)
{
    int order = 0;

    for (size_t i = 0; i < answer->question->grouping.key_count && order == 0; i++) {
        order = strcmp(first[i], second[i]);
    }
    return order;
}

size_t answer_row_count(const Answer *answer, size_t count)
{
    size_t top = answer->question->query->top;

    return top > 0 ? MIN(top, count) : count;
}

const char *answer_list(Answer *answer, const GPtrArray *names)
{
    g_autofree char *list = text_summary((char *const *)names->pdata, names->len, LISTED_MAX);

    return arena_strdup(answer->arena, list);
}
