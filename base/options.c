#include "base/options.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
    GROUPS_MAX = 8,
    OPTION_VERSION = OPTION_LONG_ONLY,
};

typedef struct Parser Parser;

typedef struct {
    Parser *parser;
    const OptionGroup *group;
} GroupInput;

struct Parser {
    const Usage *usage;
    const OptionGroup *groups;
    GroupInput inputs[GROUPS_MAX];
    GStrvBuilder *arguments;
    int word; // the index of the first that argp has not accepted in full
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

static error_t on_group_key(int key, char *value, struct argp_state *state)
{
    const GroupInput *input = state->input;

    if (key == ARGP_KEY_ARG || key >= ARGP_KEY_END) {
        return ARGP_ERR_UNKNOWN;
    }
    input->parser->word = state->next;
    if (input->group->set(input->group->target, key, value, &input->parser->error)) {
        return 0;
    }
    const struct argp_option *flag = input->group->flags;
    while (flag->key != key) {
        flag++;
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
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (const OptionGroup *group = parser->groups; group->flags != NULL; group++) {
        for (const struct argp_option *flag = group->flags; !is_last(flag); flag++) {
            g_autofree char *name = g_strconcat("--", flag->name, NULL);
            bool by_letter = strlen(typed) == 2 && typed[1] == flag->key;
            if (by_letter || strcmp(typed, name) == 0) {
                error_set(&parser->error, ERROR_USAGE, "%s %s", typed,
                          strchr(word, '=') != NULL ? "takes no value" : "needs a value");
                return;
            }
            if (flag->name != NULL) {
                g_strv_builder_add(builder, flag->name);
            }
        }
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *bare = typed + strspn(typed, "-");
    const char *nearest = strlen(bare) > 1 ? text_nearest(bare, (const char *const *)names) : NULL;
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

bool options_parse(const Usage *usage, const OptionGroup *groups, int argc, char **argv,
                   GStrv *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    Parser parser = {.usage = usage, .groups = groups, .arguments = builder, .word = 1};
    struct argp parsers[GROUPS_MAX] = {0};
    struct argp_child children[GROUPS_MAX + 1] = {0};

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
