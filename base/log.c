#include "base/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

static bool is_journal;

void log_adapt_to_journal(void)
{
    struct stat status;

    is_journal = fstat(STDERR_FILENO, &status) == 0 &&
                 g_strcmp0(g_getenv("JOURNAL_STREAM"),
                           short_printf("%lu:%lu", status.st_dev, status.st_ino).text) == 0;
}

static void print(int priority, const char *message)
{
    g_auto(GStrv) parts = g_strsplit(message, "\nhint: ", -1);

    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *raw = *part;
        *part = text_printable(raw);
    }
    g_autofree char *safe = g_strjoinv(is_journal ? " -- hint: " : "\nhint: ", parts);
    if (is_journal) {
        fprintf(stderr, "<%d>%s\n", priority, safe);
    } else {
        fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
    }
}

void log_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print(LOG_INFO, message);
}

void log_failure(const char *message)
{
    print(LOG_ERR, message);
}

void log_lines(const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        log_line("%s", (const char *)lines->pdata[i]);
    }
}
