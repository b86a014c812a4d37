#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/source_options.h"
#include "cli/code/binary.h"
#include "cli/commands/commands.h"
#include "cli/terminal/progress.h"

// One file, ready to be sent.
typedef struct {
    const char *path;
    const char *build_id;
    size_t function_count;
    bool has_lines;
    bool is_kernel;
    size_t first_piece;
    size_t end_piece;
} SymbolUpload;

static const Usage usage = {
    .name = "pfleet symbols",
    .arguments = "add FILE...",
    .about = "Give names and source lines to builds that ran stripped.\v"
             "A FILE is a debug file, an unstripped binary or a vmlinux. Its build's data\n"
             "gets them, whether it is stored already or comes later. An aggregator asks\n"
             "for an operator's key.\n"
             "\n"
             "Examples:\n"
             "  pfleet symbols add shop.debug && pfleet report\n"
             "  pfleet symbols add --key operator.key debug/.build-id/*/*.debug",
};

static bool check_usage(char **words, GError **error)
{
    if (g_strcmp0(words[0], "add") != 0 || words[1] == NULL) {
        return fail(error, ERROR_USAGE,
                    "expected 'add' and at least one file\nhint: pfleet symbols add FILE...");
    }
    return true;
}

static LocalBinary *open_with_symbols(const char *path, GError **error)
{
    g_autoptr(LocalBinary) binary = binary_open(path, error);

    if (binary == NULL) {
        return NULL;
    }
    if (binary->layout.build_id[0] == '\0') {
        error_set(error, ERROR_INVALID,
                  "%s has no build id, so nothing shows which data it belongs to\n"
                  "hint: link with -Wl,--build-id",
                  path);
        return NULL;
    }
    binary_load(binary);
    if (!binary->has_symbols || binary->functions->ranges->len + binary->labels->ranges->len == 0) {
        error_set(error, ERROR_INVALID,
                  "%s has no symbols\nhint: name the debug file, or the unstripped binary, of the "
                  "build %s",
                  path, binary->layout.build_id);
        return NULL;
    }
    return g_steal_pointer(&binary);
}

static bool read_file(SymbolUpload *upload, GPtrArray *pieces, Arena *arena, GError **error)
{
    SHOW_PROGRESS("reading", NULL);
    g_autoptr(LocalBinary) binary = open_with_symbols(upload->path, error);

    if (binary == NULL) {
        return false;
    }
    g_autoptr(Arena) names = arena_new();
    g_autoptr(GArray) functions = binary_list_functions(binary, names);
    g_autoptr(GArray) lines = binary_list_lines(binary);
    Pfleet__AddSymbols *first = MESSAGE_NEW(arena, add_symbols); // no other file's runs share it

    upload->build_id = first->build_id = arena_strdup(arena, binary->layout.build_id);
    upload->function_count = functions->len;
    upload->has_lines = lines->len > 0;
    upload->is_kernel = binary->base != 0;
    upload->first_piece = pieces->len;
    g_ptr_array_add(pieces, first);
    pieces_add_spans(pieces, arena, upload->build_id, functions);
    pieces_add_spans(pieces, arena, upload->build_id, lines);
    upload->end_piece = pieces->len;
    return true;
}

// Returns the response to the last piece, whose counts are of the whole file.
static const Pfleet__SymbolsAdded *send_file(Source *source, const SymbolUpload *upload,
                                             const GPtrArray *pieces, Arena *arena, GError **error)
{
    const Pfleet__SymbolsAdded *added = NULL;
    atomic_uint percent = 0;
    SHOW_PROGRESS("storing", &percent);

    for (size_t i = upload->first_piece; i < upload->end_piece; i++) {
        percent = 100 * (i - upload->first_piece) / (upload->end_piece - upload->first_piece);
        if ((added = source_add_symbols(source, pieces->pdata[i], arena, error)) == NULL) {
            g_prefix_error(error, "cannot add %s: ", upload->path);
            break;
        }
    }
    return added;
}

static void print_outcome(const Source *source, const SymbolUpload *upload,
                          const Pfleet__SymbolsAdded *added)
{
    g_autofree char *path = text_printable(upload->path);

    printf("%s: build %s, %s functions, %s; named %s of %s unnamed functions\n", path,
           upload->build_id, sum_format_grouped(upload->function_count).text,
           upload->has_lines ? "with lines" : "no lines", sum_format_grouped(added->named).text,
           sum_format_grouped(added->unnamed).text);
    fflush(stdout); // so that a warning comes after it, even in one pipe
    if (!added->is_build_known) {
        log_line("warning: %s has no data of the build %s; the symbols are kept for when it "
                 "has\nhint: %s",
                 source_name(source), upload->build_id,
                 upload->is_kernel ? "a host that hides /proc/kallsyms stores no kernel addresses"
                                   : "`pfleet report --sort dso,dso_build_id` lists the builds");
    }
}

// All are read before any is sent, so that a wrong file changes nothing.
static bool add_files(Source *source, char **paths, GError **error)
{
    size_t count = g_strv_length(paths);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_autofree SymbolUpload *uploads = g_new0(SymbolUpload, count);

    for (size_t i = 0; i < count; i++) {
        uploads[i].path = paths[i];
        if (!read_file(&uploads[i], pieces, arena, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const Pfleet__SymbolsAdded *added = send_file(source, &uploads[i], pieces, arena, error);
        if (added == NULL) {
            return false;
        }
        print_outcome(source, &uploads[i], added);
    }
    return true;
}

bool command_symbols(int argc, char **argv, int *status, GError **error)
{
    SourceOptions options = {0};
    OptionGroup groups[] = {source_options(&options), {0}};
    g_auto(GStrv) words = NULL;

    if (!options_parse(&usage, groups, argc, argv, &words, error) || !check_usage(words, error)) {
        return false;
    }
    g_autoptr(Source) source = source_open(&options, error);
    return source != NULL && add_files(source, words + 1, error);
}
