#include "base/options.h"

#include <errno.h>
#include <string.h>

#include "base/config.h"
#include "base/error.h"
#include "base/text.h"

enum {
    OPTION_VERSION = OPTION_LONG_ONLY,
    OPTION_CONFIG,
    OPTION_CHECK_CONFIG,
};

typedef struct Parser Parser;

typedef struct {
    Parser *parser;
    const OptionGroup *group;
} GroupInput;

struct Parser {
    const Usage *usage;
    const OptionGroup *groups;
    GroupInput inputs[OPTION_GROUPS_MAX];
    GStrvBuilder *arguments;
    GPtrArray *given; // the long names of the flags that were met; may be NULL
    int word;         // the index of the first that argp has not accepted in full
    GError *error;
};

static const struct argp_option standard_flags[] = {
    {"help", 'h', NULL, 0, "Show this help", -1},
    {"version", OPTION_VERSION, NULL, 0, "Show the version", -1},
    {0},
};

static bool is_last(const struct argp_option *flag)
{
    return flag->name == NULL && flag->key == 0 && flag->doc == NULL;
}

static const char *nearest_name(const OptionGroup *groups, const char *typed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

    for (const OptionGroup *group = groups; group->flags != NULL; group++) {
        for (const struct argp_option *flag = group->flags; !is_last(flag); flag++) {
            if (flag->name != NULL) {
                g_ptr_array_add(names, (char *)flag->name);
            }
        }
    }
    const char *bare = typed + strspn(typed, "-");
    return strlen(bare) > 1 ? text_nearest(bare, (const char *const *)names->pdata) : NULL;
}

static error_t on_group_key(int key, char *value, struct argp_state *state)
{
    const GroupInput *input = state->input;

    if (key == ARGP_KEY_ARG || key >= ARGP_KEY_END) {
        return ARGP_ERR_UNKNOWN;
    }
    const struct argp_option *flag = input->group->flags;
    while (flag->key != key) {
        flag++;
    }
    input->parser->word = state->next;
    if (input->parser->given != NULL && flag->name != NULL) {
        g_ptr_array_add(input->parser->given, (char *)flag->name);
    }
    if (input->group->set(input->group->target, key, value, &input->parser->error)) {
        return 0;
    }
    if (flag->name != NULL) {
        g_prefix_error(&input->parser->error, "--%s: ", flag->name);
    } else {
        g_prefix_error(&input->parser->error, "-%c: ", key);
    }
    return EINVAL;
}

// argp does not say why it refused a word, so look the word up again.
static void explain_refusal(Parser *parser, const char *word)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));

    for (const OptionGroup *group = parser->groups; group->flags != NULL; group++) {
        for (const struct argp_option *flag = group->flags; !is_last(flag); flag++) {
            g_autofree char *name = g_strconcat("--", flag->name, NULL);
            bool by_letter = strlen(typed) == 2 && typed[1] == flag->key;
            if (by_letter || strcmp(typed, name) == 0) {
                error_set(&parser->error, ERROR_USAGE, "%s %s", typed,
                          strchr(word, '=') != NULL ? "takes no value" : "needs a value");
                return;
            }
        }
    }
    const char *nearest = nearest_name(parser->groups, typed);
    error_set(&parser->error, ERROR_USAGE,
              nearest != NULL ? "unknown flag '%s'; did you mean '--%s'?" : "unknown flag '%s'",
              typed, nearest);
    for (const Redirect *known = parser->usage->redirects; known != NULL && known->flag != NULL;
         known++) {
        if (g_str_has_prefix(typed, known->flag)) {
            error_hint(&parser->error, "%s", known->advice);
        }
    }
}

// argp_help() would skip filter_help(), and a silent state would print nothing.
static void print_help(struct argp_state state, const Usage *usage)
{
    state.flags = ARGP_NO_EXIT;
    state.name = (char *)usage->name;
    argp_state_help(&state, stdout, ARGP_HELP_STD_HELP);
}

static error_t on_key(int key, char *value, struct argp_state *state)
{
    Parser *parser = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        for (size_t i = 0; parser->groups[i].flags != NULL; i++) {
            state->child_inputs[i] = &parser->inputs[i];
        }
        return 0;
    case ARGP_KEY_ARG:
        parser->word = state->next;
        g_strv_builder_add(parser->arguments, value);
        while (parser->usage->runs_command && state->next < state->argc) {
            g_strv_builder_add(parser->arguments, state->argv[state->next++]);
        }
        return 0;
    case 'h':
        print_help(*state, parser->usage);
        error_set(&parser->error, ERROR_HELP_SHOWN, "help");
        return EINVAL;
    case OPTION_VERSION:
        printf("%s %s\n", g_get_prgname(), PFLEET_VERSION);
        error_set(&parser->error, ERROR_HELP_SHOWN, "version");
        return EINVAL;
    case ARGP_KEY_ERROR:
        if (parser->error == NULL) {
            explain_refusal(parser, state->argv[parser->word]);
            error_hint(&parser->error, "see `%s --help`", parser->usage->name);
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// Drops argp's paragraph on mandatory and optional arguments.
static char *filter_help(int key, const char *text, void *input)
{
    return key == ARGP_KEY_HELP_DUP_ARGS_NOTE ? NULL : (char *)text;
}

static bool parse_words(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                        GStrv *arguments, GPtrArray *given, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    Parser parser = {
        .usage = usage, .groups = groups, .arguments = builder, .given = given, .word = 1};
    struct argp parsers[OPTION_GROUPS_MAX] = {0};
    struct argp_child children[OPTION_GROUPS_MAX + 1] = {0};

    for (int i = 0; groups[i].flags != NULL; i++) {
        parser.inputs[i] = (GroupInput){.parser = &parser, .group = &groups[i]};
        parsers[i] = (struct argp){.options = groups[i].flags, .parser = on_group_key};
        children[i] = (struct argp_child){&parsers[i], 0, groups[i].title, i + 1};
    }
    struct argp root = {standard_flags, on_key,   usage->arguments,
                        usage->about,   children, filter_help};
    argp_parse(&root, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parser);
    if (parser.error != NULL) {
        g_propagate_error(error, parser.error);
        return false;
    }

    g_auto(GStrv) words = g_strv_builder_end(builder);
    if (arguments != NULL) {
        *arguments = g_steal_pointer(&words);
    } else if (words[0] != NULL) {
        return fail(error, ERROR_USAGE, "unexpected argument '%s'\nhint: see `%s --help`", words[0],
                    usage->name);
    }
    return true;
}

bool options_parse(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                   GStrv *arguments, GError **error)
{
    return parse_words(usage, groups, argc, argv, arguments, NULL, error);
}

typedef struct {
    const Usage *usage;
    const OptionGroup *groups;
    const GPtrArray *given;
} ConfigReader;

static bool are_rivals(const Usage *usage, const char *one, const char *other)
{
    for (const char *const *set = usage->rivals; set != NULL && *set != NULL; set++) {
        g_auto(GStrv) names = g_strsplit(*set, " ", -1);
        if (g_strv_contains((const char *const *)names, one) &&
            g_strv_contains((const char *const *)names, other)) {
            return true;
        }
    }
    return false;
}

static bool is_overridden(const ConfigReader *reader, const char *key)
{
    for (guint i = 0; i < reader->given->len; i++) {
        const char *name = reader->given->pdata[i];
        if (strcmp(name, key) == 0 || are_rivals(reader->usage, name, key)) {
            return true;
        }
    }
    return false;
}

static bool apply_setting(const OptionGroup *group, const struct argp_option *flag,
                          const char *value, GError **error)
{
    if (value[0] == '\0') {
        return fail(error, ERROR_USAGE,
                    "the value is missing\nhint: for the default, remove the line");
    }
    if (flag->arg != NULL) {
        return group->set(group->target, flag->key, g_intern_string(value), error);
    }
    if (g_regex_match_simple("^(yes|true|on|1)$", value, G_REGEX_CASELESS, 0)) {
        return group->set(group->target, flag->key, NULL, error);
    }
    return g_regex_match_simple("^(no|false|off|0)$", value, G_REGEX_CASELESS, 0) ||
           fail(error, ERROR_USAGE, "'%s' is neither yes nor no", value);
}

static const struct argp_option *find_flag(const OptionGroup *groups, const char *name,
                                           const OptionGroup **group)
{
    for (*group = groups; (*group)->flags != NULL; ++*group) {
        for (const struct argp_option *flag = (*group)->flags; !is_last(flag); flag++) {
            if (g_strcmp0(flag->name, name) == 0) {
                return flag;
            }
        }
    }
    return NULL;
}

bool options_apply(const OptionGroup *groups, const char *name, const char *value, GError **error)
{
    const OptionGroup *group = NULL;
    const struct argp_option *flag = find_flag(groups, name, &group);

    if (flag == NULL) {
        return fail(error, ERROR_USAGE, "unknown flag '--%s'", name);
    }
    if (group->set(group->target, flag->key, value, error)) {
        return true;
    }
    g_prefix_error(error, "--%s: ", name);
    return false;
}

static bool on_setting(void *context, const char *key, const char *value, GError **error)
{
    const ConfigReader *reader = context;
    const OptionGroup *group = NULL;
    const struct argp_option *flag = find_flag(reader->groups, key, &group);

    if (flag != NULL) {
        if (is_overridden(reader, key) || apply_setting(group, flag, value, error)) {
            return true;
        }
        g_prefix_error(error, "%s: ", key);
        return false;
    }
    const char *nearest = nearest_name(reader->groups, key);
    error_set(error, ERROR_USAGE,
              nearest != NULL ? "unknown key '%s'; did you mean '%s'?" : "unknown key '%s'", key,
              nearest);
    return error_hint(error, "the keys are the long flags in `%s --help`", reader->usage->name);
}

static bool read_config(const char *path, ConfigReader *reader, GError **error)
{
    if (config_read(path, on_setting, reader, error)) {
        return true;
    }
    // A malformed file is the user's mistake too, and systemd must not retry it.
    if (error != NULL && error_is(*error, ERROR_INVALID)) {
        (*error)->code = ERROR_USAGE;
    }
    return false;
}

static bool set_config_flag(void *target, int key, const char *value, GError **error)
{
    ConfigFlags *config = target;

    if (key == OPTION_CHECK_CONFIG) {
        config->is_only_checked = true;
    } else if (config->path == NULL) {
        config->path = value;
    } else {
        return fail(error, ERROR_USAGE, "given twice\nhint: put all the settings in one file");
    }
    return true;
}

bool options_parse_with_config(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                               GStrv *arguments, ConfigFlags *config, GError **error)
{
    static const struct argp_option flags[] = {
        {"config", OPTION_CONFIG, "FILE", 0,
         "Read lines of LONG-FLAG = VALUE; flags win over them"},
        {"check-config", OPTION_CHECK_CONFIG, NULL, 0, "Check the settings, and exit"},
        {0},
    };
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    OptionGroup all[OPTION_GROUPS_MAX + 1] = {{"Settings:", flags, set_config_flag, config}};

    for (size_t i = 0; groups[i].flags != NULL; i++) {
        all[i + 1] = groups[i];
    }
    *config = (ConfigFlags){0};
    return parse_words(usage, all, argc, argv, arguments, given, error) &&
           (config->path == NULL ||
            read_config(config->path, &(ConfigReader){usage, groups, given}, error));
}

int options_report_valid(const ConfigFlags *config)
{
    if (config->path != NULL) {
        printf("%s is valid\n", config->path);
    } else {
        puts("the flags are valid; name a file to check with --config FILE");
    }
    return 0;
}
