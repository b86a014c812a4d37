#include "cli/code/subject.h"

#include "base/error.h"
#include "base/text.h"

#define FUNCTION_KEYS "dso,sym"
#define SITE_KEYS FUNCTION_KEYS ",dso_build_id,address,srcline"

enum {
    CELL_DSO,
    CELL_SYM,
    CELL_BUILD_ID,
    CELL_ADDRESS,
    CELL_SRCLINE,
    CELL_COUNT,
};

enum {
    LISTED_MAX = 10
};

static void select_symbol(Selection *selection, const char *symbol)
{
    Pfleet__Selector *selector = MESSAGE_NEW(selection->arena, selector);

    selector->key = "sym";
    MESSAGE_APPEND(selection->arena, selector, globs, arena_strdup(selection->arena, symbol));
    MESSAGE_APPEND(selection->arena, selection->query, selectors, selector);
}

// If the function has data but its sites have none, they have expired. If neither has, the coarser
// question gives the better error: it knows all of the range.
static bool explain_no_data(View *view, Source *source, const char *symbol, GError **error)
{
    g_clear_error(error);
    selection_set_keys(&view->selection, FUNCTION_KEYS, NULL);
    return source_query(source, view->selection.query, view->selection.arena, error) != NULL &&
           fail(error, ERROR_NO_DATA,
                "'%s' has samples in that range, but their addresses have expired (tier batch)\n"
                "hint: choose a later range with --since; the aggregator's --retain batch=TIME "
                "keeps them longer",
                symbol);
}

static bool ask(Subject *subject, View *view, const char *symbol, GError **error)
{
    g_autoptr(Source) source = source_open(&view->source, error);

    if (source == NULL) {
        return false;
    }
    select_symbol(&view->selection, symbol);
    selection_set_keys(&view->selection, SITE_KEYS, NULL);
    if (!view_ask_source(view, source, &subject->answer, error)) {
        return error_is(*error, ERROR_NO_DATA) && explain_no_data(view, source, symbol, error);
    }
    const Pfleet__Reply *reply = subject->answer.reply;
    for (size_t i = reply->n_profiles; i-- > 0 && reply->n_keys == CELL_COUNT;) {
        subject->profile = reply->profiles[i]->n_rows > 0 ? reply->profiles[i] : subject->profile;
    }
    return subject->profile != NULL ||
           fail(error, ERROR_NO_DATA,
                "no samples fell in '%s'\nhint: `pfleet report --sort sym` shows where they did",
                symbol);
}

// A name like operator* is also a glob, but then it means itself.
static bool choose_function(Subject *subject, const char *symbol, GError **error)
{
    const Pfleet__Profile *profile = subject->profile;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    bool is_exact = false;

    for (size_t i = 0; i < profile->n_rows; i++) {
        is_exact |= strcmp(profile->rows[i]->cells[CELL_SYM], symbol) == 0;
    }
    for (size_t i = 0; i < profile->n_rows; i++) {
        char **cells = profile->rows[i]->cells;
        g_autofree char *name = g_strdup_printf("%s in %s", cells[CELL_SYM], cells[CELL_DSO]);
        if ((!is_exact || strcmp(cells[CELL_SYM], symbol) == 0) &&
            !g_hash_table_contains(seen, name)) {
            g_ptr_array_add(candidates, name);
            g_hash_table_add(seen, g_steal_pointer(&name));
            subject->dso = cells[CELL_DSO];
            subject->sym = cells[CELL_SYM];
        }
    }
    g_autofree char *list = text_summary((char **)candidates->pdata, candidates->len, LISTED_MAX);
    return candidates->len == 1 || fail(error, ERROR_FAILED,
                                        "'%s' could be %u functions: %s\n"
                                        "hint: name one in full, and its binary with --dso",
                                        symbol, candidates->len, list);
}

static Build *build_for(GArray *builds, const char *id)
{
    for (size_t i = 0; i < builds->len; i++) {
        if (strcmp(g_array_index(builds, Build, i).id, id) == 0) {
            return &g_array_index(builds, Build, i);
        }
    }
    Build build = {id, .hits = g_array_new(false, false, sizeof(Hit))};
    g_array_append_val(builds, build);
    return &g_array_index(builds, Build, builds->len - 1);
}

static void add_row(Subject *subject, const Pfleet__Row *row)
{
    char **cells = row->cells;
    Hit hit = {g_ascii_strtoull(cells[CELL_ADDRESS], NULL, 16),
               cells[CELL_SRCLINE],
               {row->self->samples, wide_value(row->self->weight)}};

    if (strcmp(cells[CELL_DSO], subject->dso) != 0 || strcmp(cells[CELL_SYM], subject->sym) != 0) {
        return;
    }
    heat_add(&subject->heat, hit.heat);
    if (hit.address != 0 && cells[CELL_BUILD_ID][0] != '\0') {
        Build *build = build_for(subject->builds, cells[CELL_BUILD_ID]);
        heat_add(&build->heat, hit.heat);
        g_array_append_val(build->hits, hit);
    }
}

static int compare_hottest_first(const void *a, const void *b)
{
    return (((const Build *)a)->heat.weight < ((const Build *)b)->heat.weight) -
           (((const Build *)a)->heat.weight > ((const Build *)b)->heat.weight);
}

static void clear_build(void *build)
{
    g_array_unref(((Build *)build)->hits);
}

bool subject_find(Subject *subject, View *view, const char *symbol, GError **error)
{
    if (!ask(subject, view, symbol, error) || !choose_function(subject, symbol, error)) {
        return false;
    }
    subject->builds = g_array_new(false, false, sizeof(Build));
    g_array_set_clear_func(subject->builds, clear_build);
    for (size_t i = 0; i < subject->profile->n_rows; i++) {
        add_row(subject, subject->profile->rows[i]);
    }
    g_array_sort(subject->builds, compare_hottest_first);
    return subject->builds->len > 0 ||
           fail(error, ERROR_NO_DATA,
                "the samples of '%s' have no addresses in a known build, as is so for JIT code, "
                "kernel modules and most imports\nhint: try `pfleet report --sort sym,srcline`",
                subject->sym);
}

void subject_clear(Subject *subject)
{
    g_clear_pointer(&subject->builds, g_array_unref);
}

char *subject_list_builds(const Subject *subject)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < subject->builds->len; i++) {
        const Build *build = &g_array_index(subject->builds, Build, i);
        g_ptr_array_add(items,
                        g_strdup_printf("%s (%.1f%%)", build->id,
                                        percent_of(build->heat.weight, subject->heat.weight)));
    }
    return text_summary((char **)items->pdata, items->len, LISTED_MAX);
}
