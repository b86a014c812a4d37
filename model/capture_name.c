#include "model/capture_name.h"

#include <string.h>

#include "base/error.h"

bool capture_name_check(const char *name, GError **error)
{
    if (!g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\\z", name, G_REGEX_RAW, 0)) {
        return fail(error, ERROR_USAGE,
                    "'%.80s' cannot be a capture's name\nhint: a name has up to 64 letters, digits "
                    "and _ . -, and starts with a letter or a digit; `pfleet captures` lists them",
                    name);
    }
    return strcmp(name, CAPTURE_NONE) != 0 ||
           fail(error, ERROR_USAGE,
                "'" CAPTURE_NONE "' stands for the continuous data\nhint: choose another name");
}
