#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

void log_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) parts = g_strsplit(message, "\nhint: ", -1);
    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *raw = *part;
        *part = text_printable(raw);
    }
    g_autofree char *safe = g_strjoinv("\nhint: ", parts);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
}

void log_lines(const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        log_line("%s", (const char *)lines->pdata[i]);
    }
}
