#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "cli/render/folded.h"
#include "cli/view.h"

typedef struct {
    Selection *selection;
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
             "  pfleet export -e page-faults --root host,comm -o faults.folded",
};

static const struct argp_option flags[] = {
    {"format", OPTION_FORMAT, "FORMAT", 0, "folded (the default)"},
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
    static const char *const formats[] = {"folded", NULL};
    g_autofree char *suggestion = text_suggestion(name, formats);

    return g_strv_contains(formats, name) ||
           fail(error, ERROR_USAGE, "unknown format '%s'%s\nhint: the only format is folded", name,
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

static bool write_file(const Export *export, const Answer *answer, const Pfleet__Tree *tree,
                       GError **error)
{
    g_autoptr(FILE) file = output_create(export->path, answer->source, error);

    if (file == NULL) {
        return false;
    }
    render_folded(file, tree, &export->style);
    return output_flush(file, export->path, error);
}

bool command_export(int argc, char **argv, int *status, GError **error)
{
    g_auto(View) view = view_start(PFLEET__VIEW__STACKS, "comm");
    Export export = {.selection = &view.selection};
    OptionGroup groups[] = {{"Export:", flags, set_option, &export}, {0}};
    Answer answer;

    view.selection.query->max_stacks = MAX_STACKS_DEFAULT;
    if (!view_parse(&view, &usage, groups, argc, argv, error) || !view_ask(&view, &answer, error)) {
        return false;
    }
    if (answer.reply->n_profiles == 0) {
        return fail(error, ERROR_FAILED, "there are no stacks to export\nhint: see `pfleet hosts`");
    }
    const Pfleet__Profile *profile = answer.reply->profiles[0];
    describe(&export, &answer, profile);
    if (export.path != NULL) {
        return write_file(&export, &answer, profile->tree, error);
    }
    render_folded(stdout, profile->tree, &export.style);
    return true;
}
