#include "query/compare/common/query_source.h"

#include <string.h>

#include "base/text.h"

Pfleet__Reply *query_source_ask(const QuerySource *source, const Pfleet__Query *query, Arena *arena,
                                GError **error)
{
    return source->ask(source->context, query, arena, error);
}

bool query_source_check_alive(const QuerySource *source, GError **error)
{
    return source->check_alive == NULL || source->check_alive(source->context, error);
}

Pfleet__Query subquery_of_comparison(const Pfleet__Query *query, Pfleet__View view)
{
    Pfleet__Query plain = *query;

    plain.view = view;
    plain.top = 0;
    plain.base_selection = NULL;
    plain.at = NULL;
    plain.window_ns = 0;
    plain.gate = NULL;
    return plain;
}

Pfleet__Query subquery_for_table(const Pfleet__Query *query, const Pfleet__Reply *reply,
                                 const char *const *keys, Arena *arena)
{
    Pfleet__Query table = subquery_of_comparison(query, PFLEET__VIEW__ROWS);

    table.n_keys = 0;
    table.by_host = 0;
    table.children = false;
    for (; keys != NULL && *keys != NULL; keys++) {
        MESSAGE_APPEND(arena, &table, keys, (char *)*keys);
    }
    // An open end would take in the batches that have arrived since the reply was made.
    subquery_set_range(&table, reply->since_ns, reply->until_ns, arena);
    return table;
}

void subquery_set_range(Pfleet__Query *query, int64_t since_ns, int64_t until_ns, Arena *arena)
{
    query->since = MESSAGE_NEW(arena, moment);
    query->since->ns = since_ns;
    query->until = MESSAGE_NEW(arena, moment);
    query->until->ns = until_ns;
}

Pfleet__Reply *subreply_header(const Pfleet__Reply *reply, Arena *arena)
{
    Pfleet__Reply *header = MESSAGE_NEW(arena, reply);

    *header = *reply;
    header->n_profiles = 0;
    header->n_notices = 0;
    for (size_t i = 0; i < reply->n_notices; i++) {
        MESSAGE_APPEND(arena, header, notices, reply->notices[i]);
    }
    return header;
}

Pfleet__Profile *subreply_profile_summary(const Pfleet__Profile *profile, Arena *arena)
{
    Pfleet__Profile *summary = MESSAGE_NEW(arena, profile);

    *summary = *profile;
    summary->n_rows = 0;
    summary->shares = NULL;
    return summary;
}

const Pfleet__Profile *subreply_profile_with_rates(const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_profiles; i++) {
        if (!reply->profiles[i]->is_gauge) {
            return reply->profiles[i];
        }
    }
    return reply->profiles[0];
}

Pfleet__Selector *selector_new_exact(char *key, const char *value, Arena *arena)
{
    Pfleet__Selector *selector = MESSAGE_NEW(arena, selector);

    selector->key = key;
    selector_add_exact(selector, value, arena);
    return selector;
}

void selector_add_exact(Pfleet__Selector *selector, const char *value, Arena *arena)
{
    g_autofree char *glob = text_escape_glob(value);

    MESSAGE_APPEND(arena, selector, globs, arena_strdup(arena, glob));
}

bool selectors_have_key(Pfleet__Selector *const *selectors, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(selectors[i]->key, key) == 0) {
            return true;
        }
    }
    return false;
}

KeyScope subreply_key_scope(const Pfleet__Reply *reply, const char *key)
{
    SortKey parsed;

    for (size_t i = 0; i < reply->n_process_labels; i++) {
        if (strcmp(reply->process_labels[i], key) == 0) {
            return SCOPE_TASK;
        }
    }
    return sort_key_parse(key, &parsed, NULL) ? parsed.scope : SCOPE_SITE;
}
