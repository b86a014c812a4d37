#include "aggregator/server/rate_limited_log.h"

#include "base/clock.h"
#include "base/log.h"

void rate_limited_log(const char *format, ...)
{
    static int64_t next_ns;
    int64_t now_ns = clock_monotonic_ns();
    va_list arguments;

    if (now_ns < next_ns) {
        return;
    }
    next_ns = now_ns + NS_PER_SECOND;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_line("%s", line);
}
