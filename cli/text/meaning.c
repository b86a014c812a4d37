#include "cli/text/meaning.h"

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
    (meaning_is_partial(counters->meaning) ? print_own_hosts : answer_print_hosts)(canvas, answer,
                                                                                   counters);
    if (counters->meaning != NULL) {
        canvas_comment(canvas, "Meaning: %s%s", counters->is_ratio ? "a ratio of " : "",
                       counters->meaning->text);
    }
}

void table_add_meaning_column(Table *table, const Pfleet__Reply *reply)
{
    bool has_parts = false;

    for (size_t i = 0; i < reply->n_profiles; i++) {
        has_parts |= meaning_is_partial(reply->profiles[i]->meaning);
    }
    for (size_t i = 0; i < reply->n_counters; i++) {
        has_parts |= meaning_is_partial(reply->counters[i]->meaning);
    }
    table_add_column(table, (Column){has_parts ? "cpu_kind" : NULL});
}

void table_add_meaning_cell(Table *table, const Pfleet__EventMeaning *meaning)
{
    table_add_name(table, meaning != NULL ? meaning->cpu_kind : "");
}
