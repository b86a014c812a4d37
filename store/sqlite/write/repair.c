#include "store/sqlite/write/repair.h"

#include <inttypes.h>

#include "base/clock.h"
#include "store/sqlite/write/dictionary_tables.h"

typedef struct {
    const char *name;
    const char *columns;
    const char *key;
    const char *count_faults;
    const char *count_rows;
    const char *copy_rows;
    // What the index does not have, as a list of assignments. NULL if it has everything.
    const char *rest;
} RepairStatements;

#define STATEMENTS(table, all_columns, key_columns, descending, places)                            \
    .name = (table), .columns = (all_columns), .key = (key_columns),                               \
    .count_faults = "SELECT (SELECT count(*) FROM pragma_integrity_check('" table "') "            \
                    "WHERE integrity_check != 'ok') + "                                            \
                    "(SELECT count(*) FROM " table " WHERE " IS_DAMAGED(all_columns) ")",          \
    .count_rows = "SELECT count(+id) FROM " table " NOT INDEXED",                                  \
    .copy_rows = "INSERT INTO temp.intact SELECT * FROM " table " NOT INDEXED LIMIT ? OFFSET ?"

static const RepairStatements tables[] = {
    {NAMES_TABLE(STATEMENTS), .rest = "lasting = 1"},
    {FUNCTIONS_TABLE(STATEMENTS),
     .rest = "suffix = iif(start = 0, '', substr(sym, instr(sym, printf('+0x%x', start)) + "
             "length(printf('+0x%x', start))))"},
    {PROGRAMS_TABLE(STATEMENTS)},
    {EVENTS_TABLE(STATEMENTS)},
    {HOST_INFOS_TABLE(STATEMENTS)},
};

G_GNUC_PRINTF(2, 3)
static void run(Sql *sql, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *script = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sql_script(sql, script);
}

// Forgets a failure that is due to damage, and tells whether there was one.
static bool take_damage(Sql *sql)
{
    return sql_is_damaged(sql) && !sql_check(sql, NULL);
}

// A row that SQLite cannot parse fails the whole statement, so it is found by halving.
static void copy_readable_rows(Sql *sql, const RepairStatements *table, int64_t first,
                               int64_t count)
{
    sql_number(sql, table->copy_rows, SQL_VALUES(sql_int(count), sql_int(first)));
    if (take_damage(sql) && count > 1) {
        copy_readable_rows(sql, table, first, count / 2);
        copy_readable_rows(sql, table, first + count / 2, count - count / 2);
    }
}

// Fills temp.intact with the intact rows, and temp.keys with the index's entries for the others.
static void salvage(Sql *sql, const RepairStatements *table)
{
    int64_t count = sql_number(sql, table->count_rows, (SqlValue[]){{0}});

    run(sql,
        "CREATE TEMP TABLE intact AS SELECT * FROM %1$s WHERE 0;"
        "CREATE TEMP TABLE keys AS SELECT id, %2$s FROM %1$s WHERE 0",
        table->name, table->key);
    if (!sql_ok(sql)) {
        return;
    }
    copy_readable_rows(sql, table, 0, count);
    run(sql, "DELETE FROM temp.intact WHERE " IS_DAMAGED("%1$s"), table->columns);
    if (SQL_NUMBER(sql, "SELECT count(*) FROM temp.intact") < count) {
        run(sql,
            "INSERT INTO temp.keys SELECT id, %2$s FROM %1$s INDEXED BY sqlite_autoindex_%1$s_1 "
            "WHERE +id NOT IN (SELECT id FROM temp.intact) ORDER BY %2$s",
            table->name, table->key);
        take_damage(sql);
    }
}

// A row from the index has lost its day, so it gets the latest that any data can have.
static void refill(Sql *sql, const RepairStatements *table)
{
    run(sql,
        "DELETE FROM %1$s;"
        "INSERT OR IGNORE INTO %1$s SELECT * FROM temp.intact;"
        "INSERT OR IGNORE INTO %1$s (id, %2$s, day) "
        "SELECT *, (SELECT max(ifnull(max(day), 0), %3$" PRId64
        ") FROM temp.intact) FROM temp.keys",
        table->name, table->key, clock_wall_ns() / NS_PER_DAY + 1);
    if (table->rest != NULL) {
        run(sql, "UPDATE %s SET %s WHERE id IN (SELECT id FROM temp.keys)", table->name,
            table->rest);
    }
    run(sql, "UPDATE %s SET " NEW_CHECKSUM("%s") " WHERE checksum ISNULL", table->name,
        table->columns);
}

// The reading comes before the transaction, since SQLite lets none write once it has met damage.
static bool repair_table(Sql *sql, const RepairStatements *table)
{
    int64_t faults = sql_number(sql, table->count_faults, (SqlValue[]){{0}});

    if (!take_damage(sql) && faults == 0) {
        sql_check(sql, NULL);
        return false;
    }
    int64_t data_version = SQL_NUMBER(sql, "PRAGMA data_version");

    salvage(sql, table);
    SQL_RUN(sql, "BEGIN IMMEDIATE");
    if (SQL_NUMBER(sql, "PRAGMA data_version") != data_version) {
        sql_fail(sql, "another writer came in between");
    }
    refill(sql, table);
    SQL_RUN(sql, "COMMIT");

    bool is_mended = sql_check(sql, NULL);
    SQL_RUN(sql, "ROLLBACK"); // fails if there is nothing to undo
    sql_check(sql, NULL);
    sql_script(sql, "DROP TABLE IF EXISTS temp.intact; DROP TABLE IF EXISTS temp.keys");
    sql_check(sql, NULL);
    return is_mended;
}

bool repair_dictionary(Sql *sql)
{
    bool has_mended = false;

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        has_mended |= repair_table(sql, &tables[i]);
    }
    return has_mended;
}
