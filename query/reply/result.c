#include "query/reply/result.h"

const char *result_add_notice(QueryResult *result, Arena *arena, const char *format, ...)
{
    Pfleet__Reply *reply = result->reply;
    char **earlier = reply->notices;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    // An array that was unpacked cannot grow.
    reply->notices = arena_alloc(arena, (reply->n_notices + 1) * sizeof *earlier);
    for (size_t i = 0; i < reply->n_notices; i++) {
        reply->notices[i] = earlier[i];
    }
    return reply->notices[reply->n_notices++] = arena_strdup(arena, text);
}
