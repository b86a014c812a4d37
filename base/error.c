#include "base/error.h"

#include <errno.h>

#include "base/log.h"

void error_set_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, ERROR_FAILED, "%s: %s", what, g_strerror(cause));
}

bool error_hint(GError **error, const char *format, ...)
{
    va_list arguments;

    if (error == NULL || *error == NULL) {
        return false;
    }
    va_start(arguments, format);
    g_autofree char *hint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = (*error)->message;
    (*error)->message = g_strconcat(message, "\nhint: ", hint, NULL);
    return false;
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, PFLEET_ERROR, (int)code);
}

int error_report(const GError *error)
{
    if (error_is(error, ERROR_HELP_SHOWN)) {
        return 0;
    }
    log_failure(error->message);
    return error_is(error, ERROR_USAGE) ? 2 : 1;
}
