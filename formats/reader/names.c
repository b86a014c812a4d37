#include "formats/reader/names.h"

#include "model/event_name.h"
#include "symbols/elf/demangle.h"

#define UNKNOWN "[unknown]"

const char *names_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

static bool is_jit(const char *name)
{
    return strcmp(name, "[jit]") == 0 || g_str_has_prefix(name, "[JIT]") ||
           (g_str_has_prefix(name, "perf-") && g_str_has_suffix(name, ".map")) ||
           (g_str_has_prefix(name, "jitted-") && g_str_has_suffix(name, ".so"));
}

// The kernel's modules are in brackets, but so are a few parts of a process.
static bool is_module(const char *name)
{
    static const char *const in_process[] = {"[anon",    "[heap", "[stack",   "[uprobes",
                                             "[vectors", "[vdso", "[vsyscall"};

    for (size_t i = 0; i < G_N_ELEMENTS(in_process); i++) {
        if (g_str_has_prefix(name, in_process[i])) {
            return false;
        }
    }
    return name[0] == '[';
}

// Code in memory that no file backs was made at run time, from a language that is not known.
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon",  "[anon",     "[heap",         "[stack",
                                           "/memfd:", "/dev/zero", "/anon_hugepage"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i])) {
            return true;
        }
    }
    return false;
}

const char *names_language(const char *source_file)
{
    static const struct {
        const char *language;
        const char *extensions[12];
    } languages[] = {
        {"native", {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".go", ".rs", ".s", ".S"}},
        {"python", {".py"}},
        {"java", {".java"}},
        {"javascript", {".js", ".mjs", ".cjs", ".ts"}},
    };
    const char *extension = strrchr(source_file, '.') ?: "";

    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        if (g_strv_contains(languages[i].extensions, extension)) {
            return languages[i].language;
        }
    }
    return NULL;
}

FunctionInfo names_binary(const char *path, Arena *arena)
{
    const char *name = names_base(path);
    const char *extension = strstr(name, ".ko");

    if (name[0] == '\0' || strcmp(name, UNKNOWN) == 0) {
        return (FunctionInfo){PFLEET__KIND__USER};
    }
    if (is_jit(name)) {
        return (FunctionInfo){PFLEET__KIND__JIT, "[jit]"};
    }
    if (g_str_has_prefix(name, "vmlinux") || g_str_has_prefix(name, "[kernel.kallsyms]")) {
        return (FunctionInfo){PFLEET__KIND__KERNEL, "[kernel.kallsyms]"};
    }
    if (extension != NULL && (extension[3] == '\0' || extension[3] == '.')) {
        char *module = arena_printf(arena, "[%.*s]", (int)(extension - name), name);
        return (FunctionInfo){PFLEET__KIND__KERNEL, g_strdelimit(module, "-", '_')};
    }
    if (g_str_has_suffix(name, " (deleted)")) {
        name = arena_copy(arena, name, strlen(name) - strlen(" (deleted)"));
    }
    return (FunctionInfo){is_module(name) ? PFLEET__KIND__KERNEL : PFLEET__KIND__USER, name,
                          .language = is_anonymous(path) ? LANGUAGE_UNKNOWN : NULL};
}

const char *names_function(const char *symbol, Arena *arena)
{
    if (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")) {
        g_autofree char *name = demangle(symbol);
        return arena_strdup(arena, name);
    }
    return symbol[0] != '\0' && strcmp(symbol, UNKNOWN) != 0 ? symbol : NULL;
}

// Leaves "cpu/event=0x3c/" of "cpu/event=0x3c,period=1000/", and "cycles" of "cycles/freq=99/".
static char *without_rates(const char *name)
{
    g_autoptr(GRegex) rates = g_regex_new(
        "(?<=/)((period|freq|call-graph)=[^,/]*,)+|,?\\b(period|freq|call-graph)=[^,/]*",
        G_REGEX_RAW, 0, NULL);
    char *rest = g_regex_replace_literal(rates, name, -1, 0, "", 0, NULL) ?: g_strdup(name);

    if (g_str_has_suffix(rest, "//")) {
        rest[strlen(rest) - 2] = '\0';
    }
    return rest;
}

char *names_event(const char *written)
{
    size_t length = strlen(written);
    size_t end = length;
    GenericEvent generic;

    while (end > 0 && strchr("ukhpPGHISDWe", written[end - 1]) != NULL) {
        end--;
    }
    bool has_modifiers = end > 1 && strchr(":/", written[end - 1]) != NULL;
    const char *modifiers = has_modifiers ? written + end : "";
    g_autofree char *plain =
        g_strndup(written, has_modifiers ? end - (written[end - 1] == ':') : length);
    g_autofree char *name = without_rates(plain);

    const char *canonical = generic_event_find(name, &generic) ? generic.name : name;
    unsigned levels = (strchr(modifiers, 'u') != NULL ? LEVEL_USER : 0) |
                      (strchr(modifiers, 'k') != NULL ? LEVEL_KERNEL : 0) |
                      (strchr(modifiers, 'h') != NULL ? LEVEL_HYPERVISOR : 0);

    return event_name_with_levels(canonical[0] != '\0' ? canonical : written, levels);
}
