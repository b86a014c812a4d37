#include "cli/text/header.h"

#include "base/clock.h"
#include "query/reply/meaning.h"
#include "query/reply/wording.h"

void header_print_source(const Printer *printer, const QueryResult *result)
{
    const Pfleet__Reply *reply = result->reply;
    bool is_captured = reply->capture[0] != '\0';

    printer_comment(printer, "Source: %s, %s%s%s%s", result->source, is_captured ? "capture " : "",
                    reply->capture, is_captured ? ", " : "",
                    moment_format_range(reply->since_ns, reply->until_ns).text);
}

void header_print_hosts(const Printer *printer, const QueryResult *result,
                        const Pfleet__CounterTable *counters)
{
    g_autofree char *hosts = reply_describe_hosts(result->reply, counters);

    printer_comment(printer, "Hosts: %s", hosts);
}

static void print_own_hosts(const Printer *printer, const QueryResult *result,
                            const Pfleet__CounterTable *counters)
{
    const Pfleet__Reply *whole = result->reply;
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
    header_print_hosts(printer, &(QueryResult){.reply = part}, counters);
}

void header_print_counter_hosts(const Printer *printer, const QueryResult *result,
                                const Pfleet__CounterTable *counters)
{
    (meaning_is_partial(counters->meaning) ? print_own_hosts : header_print_hosts)(printer, result,
                                                                                   counters);
    if (counters->meaning != NULL) {
        printer_comment(printer, "Meaning: %s%s", counters->is_ratio ? "a ratio of " : "",
                        counters->meaning->text);
    }
}
