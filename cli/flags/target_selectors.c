#include "cli/flags/target_selectors.h"

#include <string.h>

#include "base/text.h"

static bool is_target(const Pfleet__Selector *selector)
{
    return g_strv_contains((const char *[]){"pid", "cgroup", "unit", NULL}, selector->key);
}

bool query_names_target(const Pfleet__Query *query)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        if (is_target(query->selectors[i])) {
            return true;
        }
    }
    return false;
}

static bool set_target(Target *target, const Pfleet__Selector *selector, GError **error)
{
    bool (*set)(Target *, const char *, GError **) =
        strcmp(selector->key, "pid") == 0    ? target_add_pids
        : strcmp(selector->key, "unit") == 0 ? target_set_unit
                                             : target_set_cgroup;

    for (size_t i = 0; i < selector->n_globs; i++) {
        g_autofree char *name = text_unescape_glob(selector->globs[i]);
        if (!set(target, name, error)) {
            return false;
        }
    }
    return true;
}

bool query_take_target(Pfleet__Query *query, Target *target, GError **error)
{
    size_t kept = 0;

    for (size_t i = 0; i < query->n_selectors; i++) {
        if (!is_target(query->selectors[i])) {
            query->selectors[kept++] = query->selectors[i];
        } else if (!set_target(target, query->selectors[i], error)) {
            return false;
        }
    }
    query->n_selectors = kept;
    return true;
}
