#include "agent/collector/blame.h"

#include <inttypes.h>
#include <string.h>

static const char *const system_libraries[] = {
    "libc.so",   "libc-2.", "libpthread", "librt.so", "librt-2.", "ld-linux",    "ld-2.", "ld-musl",
    "libstdc++", "libc++",  "libgcc_s",   "[vdso]",   "libasan",  "libclang_rt", NULL,
};

// C++, Rust and Go link these into the program.
static const char *const runtime_functions[] = {
    "std::",    "<std::", "core::",   "__gnu_cxx::", "__gthread", "runtime.",
    "runtime/", "sync.",  "syscall.", "internal/",   NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (text != NULL && *prefixes != NULL) {
        if (g_str_has_prefix(text, *prefixes++)) {
            return true;
        }
    }
    return false;
}

BlameRank blame_rank(const FunctionFacts *function)
{
    if (function->dso == NULL) {
        return BLAME_NEVER;
    }
    if (function->kind == PFLEET__KIND__KERNEL) {
        return strstr(function->name ?: "", "schedule") != NULL ? BLAME_SCHEDULER : BLAME_KERNEL;
    }
    if (starts_with_any(function->dso, system_libraries)) {
        return BLAME_SYSTEM_LIBRARY;
    }
    return starts_with_any(function->name, runtime_functions) ? BLAME_LANGUAGE_RUNTIME
                                                              : BLAME_PROGRAM;
}

char *blame_label(const FunctionFacts *function)
{
    if (function->name != NULL && function->name[0] != '\0') {
        return g_strconcat(function->name, " [blocked]", NULL);
    }
    return function->start != 0
               ? g_strdup_printf("%s+0x%" PRIx64 " [blocked]", function->dso, function->start)
               : g_strdup("[blocked]");
}
