#include "cli/flags/selection_words.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "model/attributes.h"

// A selector's value that is the name of a file. Both members are NULL if there is none.
typedef struct {
    const char *key;
    const char *glob;
} FileSelector;

// Looks only at the selector of `key`, unless that is NULL.
static FileSelector find_file_name(const Pfleet__Query *query, const char *key)
{
    FileSelector last = {0};

    for (size_t i = 0; i < query->n_selectors; i++) {
        const Pfleet__Selector *selector = query->selectors[i];
        bool is_wanted = key != NULL ? strcmp(selector->key, key) == 0
                                     : !g_str_has_prefix(selector->key, LABEL_PREFIX);
        for (size_t j = 0; is_wanted && j < selector->n_globs; j++) {
            if (access(selector->globs[j], F_OK) == 0) {
                last = (FileSelector){selector->key, selector->globs[j]};
            }
        }
    }
    return last;
}

bool selection_names_file(const Selection *selection)
{
    return find_file_name(selection->query, NULL).glob != NULL;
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
    FileSelector expanded = find_file_name(selection->query, NULL);

    if (expanded.glob == NULL) {
        return fail(error, ERROR_USAGE,
                    "unexpected argument '%s'\nhint: name a database with -i FILE, and quote "
                    "patterns: --host 'web*'",
                    arguments[0]);
    }
    g_autofree char *flag = selector_flag_name(expanded.key);
    g_autofree char *pattern = guess_pattern(expanded.glob, arguments);
    return fail(error, ERROR_USAGE,
                "unexpected argument '%s': the shell seems to have expanded a pattern into file "
                "names\nhint: quote it: --%s%s '%s'",
                arguments[0], selection->flag_prefix, flag, pattern);
}

bool selection_finish(const Selection *selection, char *const *arguments, GError **error)
{
    const char *prefix = selection->flag_prefix;
    const char *host = find_file_name(selection->query, "host").glob;

    if (arguments[0] != NULL) {
        return refuse_arguments(selection, arguments, error);
    }
    if (host != NULL) {
        log_line("warning: --%shost %s names a file here, so the shell may have expanded a "
                 "pattern\nhint: quote patterns, as in --%shost 'web*'",
                 prefix, host, prefix);
    }
    return selection_check(selection, error);
}
