#include "cli/flags/selection.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/events/event.h"
#include "model/capture_name.h"
#include "model/sort_key.h"

enum {
    OPTION_LABEL = OPTION_LONG_ONLY,
    OPTION_FOCUS,
    OPTION_FOCUS_DSO,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_CAPTURE,
    OPTION_KEYS, // plus a KeyId: a flag that is named after its sort key
};

#define SINCE_HELP "From then on: 15m (ago), 14:30, 2026-12-25, ..."

// A number at the end of a flag starts a paragraph of --help.
static const struct argp_option flags[] = {
    {"event", 'e', "EVENT", 0, "The event, in all its variants"},
    {"capture", OPTION_CAPTURE, "NAME", 0, "This capture, and not the continuous data"},
    {"since", OPTION_SINCE, "TIME", 0, SINCE_HELP},
    {"until", OPTION_UNTIL, "TIME", 0, "Before then"},

    {"host", OPTION_KEYS + KEY_HOST, "GLOB", 0, "The host's name", 2},
    {"label", OPTION_LABEL, "K=GLOB", 0, "The host's label K"},
    {"kernel", OPTION_KEYS + KEY_KERNEL, "GLOB", 0, "The host's kernel release"},
    {"cpu-model", OPTION_KEYS + KEY_CPU_MODEL, "GLOB", 0, "The host's processor"},

    {"comm", OPTION_KEYS + KEY_COMM, "GLOB", 0, "The thread's name", 3},
    {"comms", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN},
    {"pid", 'p', "PID", 0, "The process"},
    {"tid", OPTION_KEYS + KEY_TID, "TID", 0, "The thread"},
    {"exe", OPTION_KEYS + KEY_EXE, "GLOB", 0, "The process's executable"},
    {"build-id", OPTION_KEYS + KEY_BUILD_ID, "GLOB", 0, "The executable's build id"},
    {"cgroup", 'G', "GLOB", 0, "The cgroup's path, or that of one above it"},
    {"container", OPTION_KEYS + KEY_CONTAINER, "GLOB", 0, "The container's id, or its start"},
    {"unit", OPTION_KEYS + KEY_UNIT, "GLOB", 0, "The systemd unit"},

    {"dso", OPTION_KEYS + KEY_DSO, "GLOB", 0, "The binary that was running", 4},
    {"dsos", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN},
    {"sym", OPTION_KEYS + KEY_SYM, "GLOB", 0, "The function that was running"},
    {"symbols", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN},
    {"srcline", OPTION_KEYS + KEY_SRCLINE, "GLOB", 0, "The line that was running, as FILE:LINE"},
    {"srcfile", OPTION_KEYS + KEY_SRCFILE, "GLOB", 0, "The source file that was running"},
    {"focus", OPTION_FOCUS, "GLOB", 0, "A function anywhere on the stack"},
    {"focus-dso", OPTION_FOCUS_DSO, "GLOB", 0, "The binary that the --focus function is in"},
    {0},
};

Selection selection_start(Arena *arena, Pfleet__View view)
{
    Selection selection = {arena, MESSAGE_NEW(arena, query), clock_wall_ns(), .flag_prefix = ""};

    selection.query->view = view;
    selection.query->by_cpu_kind = true;
    return selection;
}

// Globs for one key share a selector, which makes them alternatives.
static void add_glob(Selection *selection, const char *key, const char *glob)
{
    Arena *arena = selection->arena;
    Pfleet__Query *query = selection->query;
    size_t i = 0;

    while (i < query->n_selectors && strcmp(query->selectors[i]->key, key) != 0) {
        i++;
    }
    if (i == query->n_selectors) {
        MESSAGE_APPEND(arena, query, selectors, MESSAGE_NEW(arena, selector));
        query->selectors[i]->key = arena_strdup(arena, key);
    }
    MESSAGE_APPEND(arena, query->selectors[i], globs, arena_strdup(arena, glob));
}

static void select_by_key(Selection *selection, int flag_key, const char *list)
{
    const struct argp_option *flag = flags;
    g_auto(GStrv) globs = text_split_list(list);

    while (flag->key != flag_key) {
        flag++;
    }
    g_autofree char *key = g_strdelimit(g_strdup(flag->name), "-", '_');
    for (char **glob = globs; *glob != NULL; glob++) {
        add_glob(selection, key, *glob);
    }
    if (access(list, F_OK) == 0) {
        selection->suspect_flag = flag->name;
        selection->suspect_value = list;
    }
}

// An item without a label's name continues the one before: zone=a,b
static bool select_by_label(Selection *selection, const char *list, GError **error)
{
    g_auto(GStrv) items = text_split_list(list);
    const char *key = NULL;

    for (char **item = items; *item != NULL; item++) {
        const char *equals = strchr(*item, '=');
        if (equals == *item || (equals == NULL && key == NULL)) {
            return fail(error, ERROR_USAGE, "'%s' names no label\nhint: write --label 'zone=eu*'",
                        list);
        }
        if (equals != NULL) {
            key = arena_printf(selection->arena, "label.%.*s", (int)(equals - *item), *item);
        }
        add_glob(selection, key, equals != NULL ? equals + 1 : *item);
    }
    return true;
}

void selection_add_events(Selection *selection, const char *list)
{
    Arena *arena = selection->arena;
    g_auto(GStrv) names = events_stored_names(list);

    for (char **name = names; *name != NULL; name++) {
        MESSAGE_APPEND(arena, selection->query, events, arena_strdup(arena, *name));
    }
    MESSAGE_APPEND(arena, selection, event_lists, list);
}

static void append_globs(Arena *arena, char ***globs, size_t *count, const char *list)
{
    g_auto(GStrv) items = text_split_list(list);

    for (char **item = items; *item != NULL; item++) {
        *globs = arena_grow(arena, *globs, *count, sizeof **globs);
        (*globs)[(*count)++] = arena_strdup(arena, *item);
    }
}

static bool select_moment(Selection *selection, const char *text, Pfleet__Moment **moment,
                          GError **error)
{
    *moment = MESSAGE_NEW(selection->arena, moment);
    (*moment)->is_relative = moment_is_relative(text);
    return moment_parse(text, selection->now_ns, &(*moment)->ns, error);
}

static bool select_capture(Selection *selection, const char *name, GError **error)
{
    bool is_none = strcmp(name, CAPTURE_NONE) == 0;

    if (selection->names_capture) {
        return fail(error, ERROR_USAGE,
                    "captures are never added up\nhint: name one, or compare two: "
                    "pfleet diff --base-capture OLD --capture NEW");
    }
    selection->names_capture = true;
    selection->query->capture = arena_strdup(selection->arena, is_none ? "" : name);
    return is_none || capture_name_check(name, error);
}

static bool set_option(void *target, int key, const char *value, GError **error)
{
    Selection *selection = target;

    switch (key) {
    case 'e':
        selection_add_events(selection, value);
        return true;
    case OPTION_FOCUS:
        append_globs(selection->arena, &selection->query->focus, &selection->query->n_focus, value);
        return true;
    case OPTION_FOCUS_DSO:
        append_globs(selection->arena, &selection->query->focus_dsos,
                     &selection->query->n_focus_dsos, value);
        return true;
    case OPTION_LABEL:
        return select_by_label(selection, value, error);
    case OPTION_CAPTURE:
        return select_capture(selection, value, error);
    case OPTION_SINCE:
        return select_moment(selection, value, &selection->query->since, error);
    case OPTION_UNTIL:
        return select_moment(selection, value, &selection->query->until, error);
    default:
        select_by_key(selection, key, value);
        return true;
    }
}

OptionGroup selection_options(Selection *selection)
{
    return (OptionGroup){"Selectors (a comma list or a repeated flag means \"or\"):", flags,
                         set_option, selection};
}

OptionGroup selection_host_options(Selection *selection)
{
    static const struct argp_option host_flags[] = {
        {"host", OPTION_KEYS + KEY_HOST, "GLOB", 0, "The host's name"},
        {"capture", OPTION_CAPTURE, "NAME", 0, "Only from this capture"},
        {"since", OPTION_SINCE, "TIME", 0, SINCE_HELP},
        {"until", OPTION_UNTIL, "TIME", 0, "Before then"},
        {0},
    };
    OptionGroup group = selection_options(selection);

    group.flags = host_flags;
    return group;
}

// The pattern that probably gave these words: the letters that they all start with, and a star.
static char *guess_pattern(const char *first, char *const *others)
{
    size_t length = 0;

    while (g_ascii_isalpha(first[length])) {
        length++;
    }
    for (; *others != NULL; others++) {
        while (strncmp(first, *others, length) != 0) {
            length--;
        }
    }
    return g_strdup_printf("%.*s*", (int)length, first);
}

static bool refuse_arguments(const Selection *selection, char *const *arguments, GError **error)
{
    if (selection->suspect_flag == NULL) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: name a database with -i FILE, and quote "
                    "patterns: --host 'web*'",
                    arguments[0]);
    }
    g_autofree char *pattern = guess_pattern(selection->suspect_value, arguments);
    return fail(error, ERROR_USAGE,
                "unexpected argument '%s': the shell seems to have expanded a pattern into file "
                "names\nhint: quote it: --%s%s '%s'",
                arguments[0], selection->flag_prefix, selection->suspect_flag, pattern);
}

static void warn_of_expanded_hosts(const Pfleet__Selector *hosts, const char *prefix)
{
    for (size_t i = 0; i < hosts->n_globs; i++) {
        if (access(hosts->globs[i], F_OK) == 0) {
            log_line("warning: --%shost %s names a file here, so the shell may have expanded a "
                     "pattern\nhint: quote patterns, as in --%shost 'web*'",
                     prefix, hosts->globs[i], prefix);
            return;
        }
    }
}

bool selection_finish(const Selection *selection, char *const *arguments, GError **error)
{
    const Pfleet__Query *query = selection->query;

    if (arguments[0] != NULL) {
        return refuse_arguments(selection, arguments, error);
    }
    if (query->n_focus_dsos > 0 && query->n_focus == 0 && selection->flag_prefix[0] == '\0') {
        return fail(error, ERROR_USAGE,
                    "--focus-dso needs --focus\nhint: for any function of it, add --focus '*'");
    }
    for (size_t i = 0; i < query->n_selectors; i++) {
        if (strcmp(query->selectors[i]->key, "host") == 0) {
            warn_of_expanded_hosts(query->selectors[i], selection->flag_prefix);
        }
    }
    return true;
}

bool selection_set_keys(Selection *selection, const char *list, GError **error)
{
    Pfleet__Query *query = selection->query;
    g_auto(GStrv) names = text_split_list(list);

    if (g_strv_length(names) > SORT_KEYS_MAX) {
        return fail(error, ERROR_USAGE, "at most %d keys can be used at once", SORT_KEYS_MAX);
    }
    query->keys = NULL;
    query->n_keys = 0;
    for (char **name = names; *name != NULL; name++) {
        SortKey key;
        if (!sort_key_parse(*name, &key, error)) {
            return false;
        }
        MESSAGE_APPEND(selection->arena, query, keys, arena_strdup(selection->arena, key.name));
    }
    return true;
}

void selection_set_range(Selection *selection, int64_t since_ns, int64_t until_ns)
{
    selection->query->since = MESSAGE_NEW(selection->arena, moment);
    selection->query->since->ns = since_ns;
    selection->query->until = MESSAGE_NEW(selection->arena, moment);
    selection->query->until->ns = until_ns;
}

bool selection_set_bucket(Selection *selection, const char *duration, GError **error)
{
    int64_t bucket_ns = 0;

    if (!duration_parse(duration, &bucket_ns, error)) {
        return false;
    }
    selection->query->bucket_ns = (uint64_t)bucket_ns;
    return bucket_ns > 0 || fail(error, ERROR_USAGE, "a bucket cannot be empty\nhint: try 1m");
}

bool selection_set_root(Selection *selection, const char *list, GError **error)
{
    selection->query->n_keys = 0;
    return strcmp(list, "none") == 0 || selection_set_keys(selection, list, error);
}

bool selection_set_max_stacks(Selection *selection, const char *number, GError **error)
{
    uint64_t count = 0;
    bool valid = number_parse(number, 1, UINT32_MAX, &count, error);

    selection->query->max_stacks = (uint32_t)count;
    return valid;
}
