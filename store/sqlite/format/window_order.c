#include "store/sqlite/format/window_order.h"

#define IS_MISPLACED "(key_checksum != " WINDOW_KEY_CHECKSUM("level, start_ns") ")"
#define IN_RANGE "level = ?1 AND start_ns >= ?2 AND start_ns < ?3"
#define FORWARDS " ORDER BY level DESC, start_ns, serial LIMIT 1)"
#define BACKWARDS " ORDER BY level, start_ns DESC, serial DESC LIMIT 1)"

// The column is NULL, or missing, where format 1 wrote the row.
#define IS_FIRST_MISPLACED                                                                         \
    "(SELECT " IS_MISPLACED " IS TRUE FROM (SELECT *, NULL AS key_checksum FROM windows) WHERE "

// A search that a misplaced row leads astray ends next to that row, so it is enough to check the
// rows on both sides of the range. A misplaced row within the range stops a scan early, so the scan
// must also be able to reach the range's last row.
bool windows_are_in_order(Sql *sql, WindowRange range)
{
    // clang-format off
    return SQL_NUMBER(sql,
        "SELECT coalesce(" IS_FIRST_MISPLACED "level = ?1 AND start_ns < ?2" BACKWARDS ", "
                           IS_FIRST_MISPLACED "level > ?1" BACKWARDS ", 0) "
            "OR coalesce(" IS_FIRST_MISPLACED "level = ?1 AND start_ns >= ?3" FORWARDS ", "
                           IS_FIRST_MISPLACED "level < ?1" FORWARDS ", 0) "
            "OR (SELECT NOT EXISTS (SELECT 1 FROM windows WHERE " IN_RANGE " "
                                   "AND +start_ns = last.start_ns AND +serial = last.serial) "
                "FROM (SELECT start_ns, serial FROM windows WHERE " IN_RANGE BACKWARDS " AS last)",
        sql_int(range.level), sql_int(range.since_ns), sql_int(range.until_ns)) == 0;
    // clang-format on
}

void windows_delete_misplaced(Sql *sql)
{
    SQL_RUN(sql, "DELETE FROM windows WHERE " IS_MISPLACED);
}
