#include "client/selection.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "collect/events/event.h"
#include "model/capture_name.h"
#include "model/sort_key.h"

enum {
    OPTION_FOCUS = OPTION_LONG_ONLY,
    OPTION_FOCUS_DSO,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_CAPTURE,
    OPTION_KEYS,               // plus the index of a sort key
    OPTION_HOST = OPTION_KEYS, // which is the first
};

// The paragraphs of --help.
enum {
    PARAGRAPH_HOST = 2,
    PARAGRAPH_PROCESS,
    PARAGRAPH_CODE,
    PARAGRAPH_KEYS,
};

#define SINCE_HELP "From then on: 15m (ago), 14:30, 2026-12-25, ..."

// The selectors that are not sort keys.
static const struct argp_option own_flags[] = {
    {"event", 'e', "EVENT", 0, "The event, in all its variants", 1},
    {"capture", OPTION_CAPTURE, "NAME", 0, "This capture, and not the continuous data"},
    {"since", OPTION_SINCE, "TIME", 0, SINCE_HELP},
    {"until", OPTION_UNTIL, "TIME", 0, "Before then"},
    {"focus", OPTION_FOCUS, "GLOB", 0, "A function anywhere on the stack", PARAGRAPH_CODE},
    {"focus-dso", OPTION_FOCUS_DSO, "GLOB", 0, "The binary that the --focus function is in"},
};

char *selector_flag_name(const char *key)
{
    return g_strdelimit(g_strndup(key, strcspn(key, ".")), "_", '-');
}

static int option_of_key(const SortKey *key)
{
    return key->selector.letter ?: OPTION_KEYS + (int)(key - sort_keys);
}

static void append_key_flags(GArray *flags, const SortKey *key)
{
    const KeySelector *selector = &key->selector;
    struct argp_option flag = {
        .name = selector_flag_name(key->name),
        .key = option_of_key(key),
        .arg = selector->value ?: "GLOB",
        .doc = selector->help,
        .group = key->scope == SCOPE_BATCH  ? PARAGRAPH_HOST
                 : key->scope == SCOPE_TASK ? PARAGRAPH_PROCESS
                                            : PARAGRAPH_CODE,
    };
    struct argp_option alias = {.name = selector->alias, .flags = OPTION_ALIAS | OPTION_HIDDEN};

    g_array_append_val(flags, flag);
    if (alias.name != NULL) {
        g_array_append_val(flags, alias);
    }
}

// The list is made once, and lasts as long as the process.
static void *list_flags(void *unused)
{
    GArray *flags = g_array_new(true, true, sizeof(struct argp_option));
    GString *names = g_string_new("Sort keys:");

    g_array_append_vals(flags, own_flags, G_N_ELEMENTS(own_flags));
    for (const SortKey *key = sort_keys; key->name != NULL; key++) {
        g_string_append_printf(names, "%s %s", key == sort_keys ? "" : ",", key->name);
        if (key->selector.help != NULL) {
            append_key_flags(flags, key);
        }
    }
    struct argp_option keys = {.doc = g_string_free(names, false), .group = PARAGRAPH_KEYS};
    g_array_append_val(flags, keys);
    return g_array_free(flags, false);
}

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
            key = arena_printf(selection->arena, LABEL_PREFIX "%.*s", (int)(equals - *item), *item);
        }
        add_glob(selection, key, equals != NULL ? equals + 1 : *item);
    }
    return true;
}

static bool select_by_key(Selection *selection, int option, const char *list, GError **error)
{
    const SortKey *key = sort_keys;

    while (option_of_key(key) != option) {
        key++;
    }
    if (key->id == KEY_LABEL) {
        return select_by_label(selection, list, error);
    }
    g_auto(GStrv) globs = text_split_list(list);
    for (char **glob = globs; *glob != NULL; glob++) {
        add_glob(selection, key->name, *glob);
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
    case OPTION_CAPTURE:
        return select_capture(selection, value, error);
    case OPTION_SINCE:
        return select_moment(selection, value, &selection->query->since, error);
    case OPTION_UNTIL:
        return select_moment(selection, value, &selection->query->until, error);
    default:
        return select_by_key(selection, key, value, error);
    }
}

OptionGroup selection_options(Selection *selection)
{
    static GOnce once = G_ONCE_INIT;

    return (OptionGroup){"Selectors (a comma list or a repeated flag means \"or\"):",
                         g_once(&once, list_flags, NULL), set_option, selection};
}

OptionGroup selection_host_options(Selection *selection)
{
    static const struct argp_option host_flags[] = {
        {"host", OPTION_HOST, "GLOB", 0, "The host's name"},
        {"capture", OPTION_CAPTURE, "NAME", 0, "Only from this capture"},
        {"since", OPTION_SINCE, "TIME", 0, SINCE_HELP},
        {"until", OPTION_UNTIL, "TIME", 0, "Before then"},
        {0},
    };
    OptionGroup group = selection_options(selection);

    group.flags = host_flags;
    return group;
}

bool selection_check(const Selection *selection, GError **error)
{
    const Pfleet__Query *query = selection->query;
    bool is_base = selection->flag_prefix[0] != '\0'; // a base inherits --focus

    return query->n_focus_dsos == 0 || query->n_focus > 0 || is_base ||
           fail(error, ERROR_USAGE,
                "--focus-dso needs --focus\nhint: for any function of it, add --focus '*'");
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
