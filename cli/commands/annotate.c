#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/text/annotation.h"
#include "cli/views/view.h"

typedef struct {
    View *view;
    GPtrArray *binaries; // those that were named, and then those that were found
    const char *source_root;
} AnnotateFlags;

enum {
    OPTION_BINARY = OPTION_LONG_ONLY,
    OPTION_JSON,
    OPTION_SOURCE_DIR,
    OPTION_STDIO,
};

static const Usage usage = {
    .name = "pfleet annotate",
    .arguments = "SYMBOL",
    .about = "Show a function's samples on its source lines and instructions.\v"
             "It needs objdump, and a binary of the build that ran. Without --binary it\n"
             "looks in this directory, $PATH, and the library and debug directories.\n"
             "\n"
             "Examples:\n"
             "  pfleet annotate parse_order\n"
             "  pfleet annotate 'Cart::total' --binary shop --binary shop.debug\n"
             "  pfleet annotate shop+0x4a10 --binary shop --json",
    .redirects =
        (const Redirect[]){
            {"-s", "the symbol needs no flag: pfleet annotate SYMBOL"},
            {"-d", "write --dso GLOB"},
            {"-k", "write --binary vmlinux"},
            {"--vmlinux", "write --binary vmlinux"},
            {"--objdump", "name it in $OBJDUMP"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"binary", OPTION_BINARY, "FILE", 0, "The binary; repeat it to add its debug file"},
    {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for the source files here first"},
    {"json", OPTION_JSON, NULL, 0, "Print JSON"},
    {"stdio", OPTION_STDIO, NULL, 0, "Accepted, as by perf; changes nothing"},
    {0},
};

static bool add_binary(GPtrArray *binaries, const char *path, GError **error)
{
    LocalBinary *binary = binary_open(path, error);

    if (binary != NULL) {
        g_ptr_array_add(binaries, binary);
    }
    return binary != NULL;
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    AnnotateFlags *annotate = target;

    switch (key) {
    case OPTION_BINARY:
        return add_binary(annotate->binaries, value, error);
    case OPTION_SOURCE_DIR:
        annotate->source_root = value;
        return g_file_test(value, G_FILE_TEST_IS_DIR) ||
               fail(error, ERROR_USAGE, "%s is not a directory\nhint: name the checkout", value);
    case OPTION_JSON:
        annotate->view->format = FORMAT_JSON;
        return true;
    default:
        return true;
    }
}

static bool check_usage(const View *view, char **words, GError **error)
{
    if (words[0] == NULL || words[0][0] == '\0') {
        return fail(error, ERROR_USAGE,
                    "SYMBOL is missing\nhint: `pfleet report --sort sym` shows the hottest");
    }
    return selection_finish(&view->selection, words + 1, error);
}

// Finds the build's first binary that has code if `for_code`, and otherwise the first that has
// lines.
static LocalBinary *find_binary(const GPtrArray *binaries, const BuildSamples *build, bool for_code)
{
    for (size_t i = 0; i < binaries->len; i++) {
        LocalBinary *binary = binaries->pdata[i];
        if (strcmp(binary->file->build_id, build->id) != 0) {
            continue;
        }
        if (binary->functions == NULL && (binary->has_code || !for_code)) {
            binary_load(binary);
        }
        if (for_code ? binary->has_code : binary->debug_info != NULL) {
            return binary;
        }
    }
    return NULL;
}

static bool is_named(const GPtrArray *binaries, size_t count, const BuildSamples *build)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(((LocalBinary *)binaries->pdata[i])->file->build_id, build->id) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_builds(const GPtrArray *binaries, const FunctionSamples *function, GError **error)
{
    for (size_t i = 0; i < binaries->len; i++) {
        const LocalBinary *binary = binaries->pdata[i];
        bool is_known = false;
        for (size_t j = 0; j < function->builds->len; j++) {
            is_known |= strcmp(binary->file->build_id,
                               g_array_index(function->builds, BuildSamples, j).id) == 0;
        }
        if (!is_known) {
            g_autofree char *builds = function_samples_list_builds(function);
            return fail(error, ERROR_INVALID,
                        "%s is of the build %s, but the samples of '%s' are of %s\n"
                        "hint: name the very file that ran, or its unstripped original",
                        binary->path, binary->file->build_id, function->sym, builds);
        }
    }
    return true;
}

// Chooses the hottest build whose code can be found. If the user named binaries, only their builds
// count.
static const BuildSamples *choose_build(GPtrArray *binaries, const FunctionSamples *function,
                                        GError **error)
{
    size_t named_count = binaries->len;

    for (size_t i = 0; i < function->builds->len; i++) {
        const BuildSamples *build = &g_array_index(function->builds, BuildSamples, i);
        if (named_count == 0 || is_named(binaries, named_count, build)) {
            binary_find_build(binaries, function->dso, build->id);
        }
        if (find_binary(binaries, build, true) != NULL) {
            return build;
        }
    }
    g_autofree char *builds = function_samples_list_builds(function);
    error_set(error, ERROR_FAILED,
              "found no file with the code of %s%s; the samples of '%s' are of the build %s\n"
              "hint: name it with --binary FILE",
              function->dso, binaries->len > 0 ? ", which a debug file lacks" : "", function->sym,
              builds);
    return NULL;
}

static void note_omissions(FunctionSamples *function, const BuildSamples *build, Arena *arena)
{
    QueryResult *result = &function->result;
    size_t logged = result->reply->n_notices;
    g_autofree char *builds = function_samples_list_builds(function);

    if (build->total.samples < function->total.samples) {
        result_add_notice(result, arena,
                          "only %s of the %s samples are of this build; the builds are %s",
                          sum_format_grouped(build->total.samples).text,
                          sum_format_grouped(function->total.samples).text, builds);
    }
    if (result->reply->n_profiles > 1) {
        result_add_notice(result, arena, "this is the event '%s'; -e chooses another",
                          function->profile->event);
    }
    while (logged < result->reply->n_notices) {
        log_line("%s", result->reply->notices[logged++]);
    }
}

static bool find_function(FunctionSamples *function, View *view, const char *symbol, GError **error)
{
    g_autoptr(Source) source = source_open(&view->source, error);
    bool is_found =
        source != NULL && function_samples_find(function, source, &view->selection, symbol, error);

    if (function->result.reply != NULL) {
        view_log_notices(view, &function->result);
    }
    return is_found;
}

static bool show(const AnnotateFlags *annotate, FunctionSamples *function, GError **error)
{
    const BuildSamples *build = choose_build(annotate->binaries, function, error);
    Arena *arena = annotate->view->selection.arena;
    g_auto(Annotation) annotation = {0};

    if (build == NULL) {
        return false;
    }
    const LocalBinary *code = find_binary(annotate->binaries, build, true);
    const LocalBinary *debug = find_binary(annotate->binaries, build, false) ?: code;
    if (!annotation_make(&annotation, code, debug, build->hits, annotate->source_root, arena,
                         error)) {
        return false;
    }
    note_omissions(function, build, arena);
    Printer printer = output_open(annotate->view->format);
    render_annotation(&printer, function, code, &annotation);
    return output_close(&printer, error);
}

bool command_annotate(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__ROWS, NULL);
    g_autoptr(GPtrArray) binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_close);
    AnnotateFlags annotate = {&view, binaries};
    OptionGroup groups[] = {{"Annotate:", flags, set_option, &annotate}, {0}};
    g_auto(GStrv) words = NULL;
    g_auto(FunctionSamples) function = {0};

    return view_parse_flags(&view, &usage, groups, argc, argv, &words, error) &&
           check_usage(&view, words, error) && find_function(&function, &view, words[0], error) &&
           check_builds(binaries, &function, error) && show(&annotate, &function, error);
}
