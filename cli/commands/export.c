#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/terminal/output.h"
#include "cli/views/view.h"
#include "formats/folded/write.h"
#include "formats/pprof/write.h"

typedef struct {
    Selection *selection;
    bool is_pprof;
    FoldedStyle style;
    const char *path; // NULL for standard output
} Export;

#define MAX_STACKS_DEFAULT 200000

enum {
    OPTION_FORMAT = OPTION_LONG_ONLY,
    OPTION_MARK_FRAMES,
    OPTION_MAX_STACKS,
    OPTION_ROOT,
    OPTION_SAMPLES,
};

static const Usage usage = {
    .name = "pfleet export",
    .about = "Write one event's merged stacks, for flame graphs and other tools.\v"
             "Examples:\n"
             "  pfleet export --host 'web*' | flamegraph.pl > web.svg\n"
             "  pfleet export -e page-faults --root host,comm -o faults.folded\n"
             "  pfleet export --format pprof -o cpu.pb.gz && go tool pprof -top cpu.pb.gz",
    .redirects =
        (const Redirect[]){
            {"--json", "`pfleet flame --json` prints the stacks as a tree"},
            {"--top", "--max-stacks N keeps the heaviest stacks"},
            {0},
        },
};

static const struct argp_option flags[] = {
    {"format", OPTION_FORMAT, "FORMAT", 0, "folded (the default) or pprof"},
    {"output", 'o', "FILE", 0, "Write here, not to standard output"},
    {"root", OPTION_ROOT, "KEYS", 0, "Start stacks with these, or 'none' (default: comm)"},
    {"samples", OPTION_SAMPLES, NULL, 0, "Weigh by the number of samples, not their period"},
    {"max-stacks", OPTION_MAX_STACKS, "N", 0,
     "Past N lines, merge the lightest into [pruned] frames (default: " G_STRINGIFY(
         MAX_STACKS_DEFAULT) ")"},
    {"mark-frames", OPTION_MARK_FRAMES, NULL, 0,
     "Add _[k], _[j] and _[i] to kernel, JIT and inlined frames"},
    {0},
};

static bool check_format(const char *name, GError **error)
{
    static const char *const formats[] = {"folded", "pprof", NULL};
    g_autofree char *suggestion = text_suggestion(name, formats);

    return g_strv_contains(formats, name) ||
           fail(error, ERROR_USAGE, "unknown format '%s'%s\nhint: write folded or pprof", name,
                suggestion);
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Export *export = target;

    switch (key) {
    case 'o':
        export->path = strcmp(value, "-") != 0 ? value : NULL;
        return true;
    case OPTION_FORMAT:
        export->is_pprof = strcmp(value, "pprof") == 0;
        return check_format(value, error);
    case OPTION_MAX_STACKS:
        return selection_set_max_stacks(export->selection, value, error);
    case OPTION_ROOT:
        return selection_set_root(export->selection, value, error);
    case OPTION_SAMPLES:
        export->style.samples = true;
        return true;
    default:
        export->style.mark_frames = true;
        return true;
    }
}

static void describe(const Export *export, const Answer *answer, const Pfleet__Profile *profile)
{
    g_autofree char *summary = profile_describe(profile);

    log_line("samples: %s; weighed by %s (unit: %s)", summary,
             export->style.samples ? "their number" : "period",
             export->style.samples ? "samples" : profile->unit);
    view_warn_of_silence(answer);
    if (export->style.samples && profile->mixed_rates) {
        log_line("warning: the hosts sample at different rates, so these counts favour the "
                 "faster\nhint: leave out --samples to weigh them fairly");
    }
}

static bool is_pruned(const Pfleet__Reply *reply)
{
    const Pfleet__Tree *tree = reply->profiles[0]->tree;

    for (size_t i = 0; i < tree->n_frames; i++) {
        if (tree->frames[i]->kind == PFLEET__KIND__PRUNED) {
            return true;
        }
    }
    return false;
}

// The same stacks, told apart by their programs and leaf lines too; NULL if that would lose any.
static const Pfleet__Reply *ask_in_detail(View *view, const Pfleet__Reply *plain)
{
    static char *const keys[] = {"exe", "build_id", "srcline"};
    Arena *arena = view->selection.arena;
    Pfleet__Query query = *view->selection.query;
    Pfleet__Moment since = PFLEET__MOMENT__INIT;
    Pfleet__Moment until = PFLEET__MOMENT__INIT;
    g_autoptr(Source) source = source_open(&view->source, NULL);

    since.ns = plain->since_ns;
    until.ns = plain->until_ns;
    query.since = &since;
    query.until = &until;
    query.keys = NULL;
    query.n_keys = 0;
    for (size_t i = 0; i < plain->n_keys + G_N_ELEMENTS(keys); i++) {
        MESSAGE_APPEND(arena, &query, keys,
                       i < plain->n_keys ? plain->keys[i] : keys[i - plain->n_keys]);
    }
    const Pfleet__Reply *reply = source != NULL ? source_query(source, &query, arena, NULL) : NULL;
    if (reply == NULL || reply->n_profiles == 0 || reply->since_ns != plain->since_ns ||
        strcmp(reply->profiles[0]->event, plain->profiles[0]->event) != 0 ||
        reply->profiles[0]->total->samples < plain->profiles[0]->total->samples) {
        return NULL;
    }
    return is_pruned(reply) ? NULL : reply;
}

static GBytes *make_pprof(View *view, const Export *export, const Pfleet__Reply *plain,
                          GError **error)
{
    const Pfleet__Reply *detailed = is_pruned(plain) ? NULL : ask_in_detail(view, plain);

    if (detailed == NULL) {
        log_line("lines and build ids are left out: they have expired, or make too many stacks\n"
                 "hint: for them, select newer or less data, or raise --max-stacks");
    }
    return render_pprof(detailed ?: plain, export->style.samples, error);
}

static bool write_stacks(View *view, const Export *export, const Answer *answer, GError **error)
{
    g_autoptr(GBytes) pprof =
        export->is_pprof ? make_pprof(view, export, answer->reply, error) : NULL;

    if (export->is_pprof && pprof == NULL) {
        return false;
    }
    g_autoptr(FILE) file =
        export->path != NULL ? output_create(export->path, answer->source, error) : NULL;
    if (export->path != NULL && file == NULL) {
        return false;
    }
    if (pprof != NULL) {
        fwrite(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof), 1, file ?: stdout);
    } else {
        render_folded(file ?: stdout, answer->reply->profiles[0]->tree, &export->style);
    }
    return file == NULL || output_flush(file, export->path, error);
}

static bool check_output(const Export *export, GError **error)
{
    return !export->is_pprof || export->path != NULL || !isatty(STDOUT_FILENO) ||
           fail(error, ERROR_USAGE, "pprof is binary, and not for a terminal\nhint: add -o FILE");
}

bool command_export(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__STACKS, "comm");
    Export export = {.selection = &view.selection};
    OptionGroup groups[] = {{"Export:", flags, set_option, &export}, {0}};
    Answer answer;

    view.selection.query->max_stacks = MAX_STACKS_DEFAULT;
    if (!view_parse(&view, &usage, groups, argc, argv, error) || !check_output(&export, error) ||
        !view_ask(&view, &answer, error)) {
        return false;
    }
    if (answer.reply->n_profiles == 0) {
        return fail(error, ERROR_FAILED, "there are no stacks to export\nhint: see `pfleet hosts`");
    }
    describe(&export, &answer, answer.reply->profiles[0]);
    return write_stacks(&view, &export, &answer, error);
}
