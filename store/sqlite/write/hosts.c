#include "store/sqlite/write/hosts.h"

#include "base/text.h"
#include "store/filter.h"
#include "store/sqlite/format/checksum.h"

void hosts_note_window(Sql *sql, uint32_t host, const Window *window)
{
    SQL_RUN(sql,
            "INSERT INTO hosts (host, start_ns, end_ns, interval_ns, origin) "
            "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (host) DO UPDATE "
            "SET (start_ns, end_ns, interval_ns, origin) = (?2, ?3, ?4, ?5) "
            "WHERE (?2, ?3) >= (start_ns, end_ns)",
            sql_int(host), sql_int(window->last_start_ns), sql_int(window->last_end_ns),
            sql_int(window->interval_ns), sql_int(window->host_info));
}

void hosts_forget(Sql *sql, uint32_t host)
{
    SQL_RUN(sql, "DELETE FROM hosts WHERE host = ?", sql_int(host));
    SQL_RUN(sql, "DELETE FROM retired WHERE host = ?", sql_int(host));
    SQL_RUN(sql, "DELETE FROM spools WHERE host = ?", sql_int(host));
}

static void host_name_clear(void *host)
{
    g_free(((HostName *)host)->name);
}

GArray *hosts_matching(Sql *sql, HostGroupRollup among, char *const *globs, size_t count,
                       GStrv allowed)
{
    GArray *hosts = g_array_new(false, false, sizeof(HostName));
    g_auto(SqlRows) rows =
        SQL_ROWS(sql,
                 "SELECT id, text, " IS_DAMAGED(NAMES_COLUMNS) " FROM " CHECKED(
                     "names") " WHERE id IN (SELECT host FROM hosts "
                              "UNION SELECT host FROM origins WHERE ?) ORDER BY text",
                 sql_int(among == HOSTS_ALL));

    g_array_set_clear_func(hosts, host_name_clear);
    while (sql_next(&rows)) {
        const char *name = sql_column_text(&rows, 1);
        if (sql_column_int(&rows, 2) != 0) {
            sql_fail_damaged(sql, "a host's name");
        } else if (admin_request_names_host((Globs){globs, count}, allowed, name)) {
            HostName host = {(uint32_t)sql_column_int(&rows, 0),
                             text_from_bytes(name, strlen(name))};
            g_array_append_val(hosts, host);
        }
    }
    return hosts;
}
