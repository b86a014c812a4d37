#include "store/sqlite/write/hosts.h"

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
