#include "cli/text/answer.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/sort_key.h"

void table_add_cores(Table *table, double cores)
{
    table_add_number(table, cores, decimal_format(cores, 2).text);
}

void answer_print_source(const Canvas *canvas, const Answer *answer)
{
    const Pfleet__Reply *reply = answer->reply;
    bool is_captured = reply->capture[0] != '\0';

    canvas_comment(canvas, "Source: %s, %s%s%s%s", answer->source, is_captured ? "capture " : "",
                   reply->capture, is_captured ? ", " : "",
                   moment_format_range(reply->since_ns, reply->until_ns).text);
}

void answer_print_hosts(const Canvas *canvas, const Answer *answer,
                        const Pfleet__CounterTable *counters)
{
    g_autofree char *hosts = answer_describe_hosts(answer, counters);

    canvas_comment(canvas, "Hosts: %s", hosts);
}

void table_add_key_columns(Table *table, const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_keys; i++) {
        SortKey key = {.heading = reply->keys[i]}; // if only the aggregator knows this key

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
