#include "symbols/elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "model/batch_check.h"

typedef int (*Demangler)(const char *mangled, int options, demangle_callbackref emit,
                         void *context);

typedef struct {
    GString *text;
    jmp_buf too_long;
} DemanglerOutput;

// Back references let 200 bytes stand for gigabytes, and the demanglers cannot be asked to stop.
static void append(const char *piece, size_t length, void *context)
{
    DemanglerOutput *output = context;

    if (output->text->len + length > BATCH_NAME_MAX) {
        longjmp(output->too_long, 1);
    }
    g_string_append_len(output->text, piece, (gssize)length);
}

static bool run(Demangler demangler, const char *name, GString *text)
{
    DemanglerOutput output = {.text = g_string_truncate(text, 0)};

    if (setjmp(output.too_long) != 0) {
        return false;
    }
    return demangler(name, DMGL_NO_OPTS, append, &output) != 0;
}

char *demangle(const char *symbol)
{
    const char *at = strchrnul(symbol, '@');
    g_autofree char *name = g_strndup(symbol, (size_t)(at - symbol));
    GString *text = g_string_new(NULL);

    // Rust first: its older scheme is also valid C++, with a hash at the end.
    if (!(g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")) ||
        !(run(rust_demangle_callback, name, text) || run(cplus_demangle_v3_callback, name, text))) {
        g_string_assign(text, name);
    }
    if (g_str_has_suffix(at, "@plt")) {
        g_string_append(text, "@plt");
    }
    return g_string_free(text, false);
}
