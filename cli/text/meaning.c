#include "cli/text/meaning.h"

#include <string.h>

#include "formats/json/json.h"

static bool is_known(const Pfleet__EventMeaning *meaning)
{
    return meaning != NULL && strcmp(meaning->cpu_kind, "unknown") != 0;
}

// Whether the table is of only some of the reply's hosts.
static bool is_part(const Pfleet__EventMeaning *meaning)
{
    return meaning != NULL && meaning->n_hosts > 0;
}

bool profiles_measure_alike(const Pfleet__Profile *first, const Pfleet__Profile *second)
{
    const Pfleet__EventMeaning *left = first->meaning;
    const Pfleet__EventMeaning *right = second->meaning;

    if (strcmp(first->event, second->event) != 0) {
        return false;
    }
    if (left == NULL || right == NULL || strcmp(left->cpu_kind, right->cpu_kind) == 0) {
        return true;
    }
    return !is_part(left) && !is_part(right) && !(is_known(left) && is_known(right));
}

static void print_own_hosts(const Canvas *canvas, const Answer *answer,
                            const Pfleet__CounterTable *counters)
{
    const Pfleet__Reply *whole = answer->reply;
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Reply *part = MESSAGE_NEW(arena, reply);

    for (size_t i = 0; i < counters->meaning->n_hosts; i++) {
        g_hash_table_add(own, counters->meaning->hosts[i]);
    }
    for (size_t i = 0; i < whole->n_hosts; i++) {
        if (g_hash_table_contains(own, whole->hosts[i])) {
            MESSAGE_APPEND(arena, part, hosts, whole->hosts[i]);
        }
    }
    for (size_t i = 0; i < whole->n_missing_hosts; i++) {
        if (g_hash_table_contains(own, whole->missing_hosts[i]->name)) {
            MESSAGE_APPEND(arena, part, missing_hosts, whole->missing_hosts[i]);
        }
    }
    part->until_ns = whole->until_ns;
    answer_print_hosts(canvas, &(Answer){.reply = part}, counters);
}

void meaning_print_hosts(const Canvas *canvas, const Answer *answer,
                         const Pfleet__CounterTable *counters)
{
    (is_part(counters->meaning) ? print_own_hosts : answer_print_hosts)(canvas, answer, counters);
    if (counters->meaning != NULL) {
        canvas_comment(canvas, "Meaning: %s%s", counters->is_ratio ? "a ratio of " : "",
                       counters->meaning->text);
    }
}

void json_put_meaning(json_t *object, const Pfleet__EventMeaning *meaning)
{
    if (meaning != NULL) {
        json_put(object, "cpu_kind", json_name(meaning->cpu_kind));
        json_put(object, "meaning", json_name(meaning->text));
    }
    if (is_part(meaning)) {
        json_put(object, "cpu_model_globs",
                 json_names(meaning->cpu_model_globs, meaning->n_cpu_model_globs));
    }
}

void table_add_meaning_column(Table *table, const Pfleet__Reply *reply)
{
    bool has_parts = false;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        has_parts |= is_part(reply->profiles[i]->meaning);
    }
    for (size_t i = 0; i < reply->n_counters; i++) {
        has_parts |= is_part(reply->counters[i]->meaning);
    }
    table_add_column(table, (Column){has_parts ? "cpu_kind" : NULL});
}

void table_add_meaning_cell(Table *table, const Pfleet__EventMeaning *meaning)
{
    table_add_name(table, meaning != NULL ? meaning->cpu_kind : "");
}
