#include "cli/text/columns.h"

#include <string.h>

#include "base/clock.h"
#include "model/sort_key.h"
#include "query/reply/meaning.h"

void table_add_cores(Table *table, double cores)
{
    table_add_number(table, cores, decimal_format(cores, 2).text);
}

void table_add_key_columns(Table *table, const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_keys; i++) {
        SortKey key = {.heading = reply->keys[i]}; // for a key that only the aggregator knows

        sort_key_parse(reply->keys[i], &key, NULL);
        ColumnKind kind = key.id == KEY_PID || key.id == KEY_TID ? COLUMN_NUMBER
                          : key.id == KEY_TIME                   ? COLUMN_WORD
                                                                 : COLUMN_NAME;
        table_add_column(table, (Column){reply->keys[i], key.heading, kind});
    }
}

void table_add_key_cells(Table *table, const Pfleet__Reply *reply, char *const *cells,
                         const Pfleet__Kind *kind)
{
    for (size_t i = 0; i < reply->n_keys; i++) {
        int64_t moment_ns = 0;

        if (kind != NULL && strcmp(reply->keys[i], "sym") == 0) {
            table_add_symbol(table, "", *kind, cells[i]);
        } else if (strcmp(reply->keys[i], "time") == 0 &&
                   moment_parse(cells[i], 0, &moment_ns, NULL)) {
            table_add(table, moment_format(moment_ns).text, cells[i]);
        } else {
            table_add_name(table, cells[i]);
        }
    }
}

void table_add_symbol(Table *table, const char *indent, Pfleet__Kind kind, const char *name)
{
    const char *letter = kind_letter(kind);
    char mark[] = {'[', letter != NULL ? letter[0] : '.', ']', ' ', '\0'};
    bool is_code = kind != PFLEET__KIND__TRUNCATED && kind != PFLEET__KIND__PRUNED;
    g_autofree char *text =
        g_strconcat(indent, is_code ? mark : "", name[0] != '\0' ? name : UNKNOWN_NAME, NULL);

    table_add(table, text, name);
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
