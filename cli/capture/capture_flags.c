#include "cli/capture/capture_flags.h"

#include "base/error.h"
#include "cli/flags/selection_words.h"
#include "collect/options.h"
#include "model/capture_name.h"
#include "model/capture_request.h"

enum {
    OPTION_HOST = OPTION_LONG_ONLY,
    OPTION_CAPTURE,
    OPTION_KEY,
    OPTION_SERVER,
};

// Takes the place of an option group's target, to record its flags as text.
typedef struct {
    CaptureFlags *flags;
    const struct argp_option *known;
} FlagRecorder;

typedef struct {
    Pfleet__CaptureRequest *request;
    SourceOptions *source;
    Selection selection;
    CollectorOptions *trial; // takes the flags that mean the same on any host, to find mistakes
} FlagInterpreter;

static bool refuse_without_host(void *target, int key, const char *value, GError **error)
{
    return fail(error, ERROR_USAGE,
                "it is for a capture on the fleet\nhint: choose the hosts, as in --host 'web*'");
}

OptionGroup capture_flags_group(void)
{
    static const struct argp_option flags[] = {
        {"host", OPTION_HOST, "GLOB", 0,
         "Capture on these hosts; --label K=GLOB then narrows them"},
        {"capture", OPTION_CAPTURE, "NAME", 0, "The capture's name (default: from the time)"},
        {"key", OPTION_KEY, "FILE", 0,
         "An operator's key (else $PFLEET_KEY or ~/.config/pfleet/key)"},
        {"server", OPTION_SERVER, "HOST:PORT,...", 0,
         "Use these addresses instead of the key file's"},
        {0},
    };

    return (OptionGroup){"On the fleet instead:", flags, refuse_without_host};
}

static bool record_flag(void *target, int key, const char *value, GError **error)
{
    const FlagRecorder *recorder = target;
    Arena *arena = recorder->flags->arena;
    const struct argp_option *known = recorder->known;

    while (known->key != key) {
        known++;
    }
    if (known->name != NULL) { // -g has none, and no effect
        Pfleet__Flag *flag = MESSAGE_NEW(arena, flag);
        flag->name = (char *)known->name;
        flag->value = (char *)(value != NULL ? value : "");
        MESSAGE_APPEND(arena, recorder->flags->request, flags, flag);
    }
    return true;
}

bool capture_flags_read(CaptureFlags *flags, const Usage *usage, const OptionGroup *groups,
                        int argc, char **argv, GError **error)
{
    FlagRecorder recorders[OPTION_GROUPS_MAX];
    OptionGroup recording[OPTION_GROUPS_MAX + 1] = {0};

    *flags = (CaptureFlags){arena_new()};
    flags->request = MESSAGE_NEW(flags->arena, capture_request);
    for (size_t i = 0; groups[i].flags != NULL; i++) {
        recorders[i] = (FlagRecorder){flags, groups[i].flags};
        recording[i] = (OptionGroup){groups[i].title, groups[i].flags, record_flag, &recorders[i]};
    }
    return options_parse(usage, recording, argc, argv, &flags->words, error);
}

void capture_flags_clear(CaptureFlags *flags)
{
    g_strfreev(flags->words);
    arena_free(flags->arena);
}

#define FLAG_IS(flag, ...) g_strv_contains((const char *[]){__VA_ARGS__, NULL}, (flag)->name)

bool capture_flags_name_hosts(const CaptureFlags *flags)
{
    for (size_t i = 0; i < flags->request->n_flags; i++) {
        if (FLAG_IS(flags->request->flags[i], "host")) {
            return true;
        }
    }
    return false;
}

static bool apply_to(OptionGroup group, const Pfleet__Flag *flag, GError **error)
{
    return options_apply((OptionGroup[]){group, {0}}, flag->name, flag->value, error);
}

static bool set_length(Pfleet__CaptureRequest *request, const char *value, GError **error)
{
    int64_t duration_ns = 0;

    if (!duration_parse(value, &duration_ns, error)) {
        g_prefix_error(error, "--for: ");
        return false;
    }
    request->duration_ns = (uint64_t)duration_ns;
    return true;
}

static bool refuse_local_flag(const Pfleet__Flag *flag, GError **error)
{
    return fail(error, ERROR_USAGE, "--%s cannot go with --host\nhint: %s", flag->name,
                FLAG_IS(flag, "pid") ? "narrow a capture with --unit or --cgroup, or select the "
                                       "process afterwards: pfleet report --capture NAME --pid PID"
                : FLAG_IS(flag, "output", "append", "name")
                    ? "the aggregator stores a capture; name it with --capture NAME"
                    : "each agent uses its own setting");
}

static bool interpret(FlagInterpreter *interpreter, const Pfleet__Flag *flag, GError **error)
{
    if (FLAG_IS(flag, "host", "label")) {
        return apply_to(selection_options(&interpreter->selection), flag, error);
    }
    if (FLAG_IS(flag, "key", "server")) {
        return apply_to(source_options(interpreter->source), flag, error);
    }
    if (FLAG_IS(flag, "capture")) {
        interpreter->request->name = flag->value;
        return capture_name_check(flag->value, error);
    }
    if (FLAG_IS(flag, "for")) {
        return set_length(interpreter->request, flag->value, error);
    }
    if (FLAG_IS(flag, "freq", "count", "call-graph", "interval", "hist")) {
        return apply_to(collector_options_group(interpreter->trial), flag, error);
    }
    return FLAG_IS(flag, "all-cpus") || capture_flag_is_allowed(flag->name) ||
           refuse_local_flag(flag, error);
}

// If --host names a file, the words after it are probably a glob that the shell expanded, and not a
// command.
static bool check_no_command(const Selection *selection, char *const *words, GError **error)
{
    if (words[0] != NULL && !selection_names_file(selection)) {
        return fail(error, ERROR_USAGE,
                    "a capture never runs a command, such as '%s'\n"
                    "hint: give its length with --for, and narrow it with --unit or --cgroup",
                    words[0]);
    }
    return selection_finish(selection, words, error);
}

bool capture_flags_interpret(CaptureFlags *flags, SourceOptions *source, GError **error)
{
    Pfleet__CaptureRequest *request = flags->request;
    g_auto(CollectorOptions) trial = collector_options_new(false);
    FlagInterpreter interpreter = {request, source,
                                   selection_start(flags->arena, PFLEET__VIEW__HOSTS), &trial};
    size_t kept = 0;

    for (size_t i = 0; i < request->n_flags; i++) {
        if (!interpret(&interpreter, request->flags[i], error)) {
            return false;
        }
        if (capture_flag_is_allowed(request->flags[i]->name)) {
            request->flags[kept++] = request->flags[i];
        }
    }
    request->n_flags = kept;
    request->selectors = interpreter.selection.query->selectors;
    request->n_selectors = interpreter.selection.query->n_selectors;
    return check_no_command(&interpreter.selection, flags->words, error);
}
