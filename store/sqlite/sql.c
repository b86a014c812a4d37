#include "store/sqlite/sql.h"

#define XXH_INLINE_ALL // most values are short
#include <xxhash.h>

#include "base/error.h"

enum {
    BUSY_TIMEOUT_MS = 30000
};

void sql_fail(Sql *sql, const char *format, ...)
{
    va_list arguments;

    if (sql_ok(sql)) {
        va_start(arguments, format);
        sql->failure = g_error_new_valist(PFLEET_ERROR, ERROR_FAILED, format, arguments);
        va_end(arguments);
    }
}

void sql_fail_damaged(Sql *sql, const char *what)
{
    sql->is_failure_damage |= sql_ok(sql);
    sql_fail(sql, "the database is damaged (%s)\nhint: restore it from a copy, or record afresh",
             what);
}

static void fail_as_sqlite_says(Sql *sql)
{
    const char *message = sqlite3_errmsg(sql->connection);
    int cause = sqlite3_system_errno(sql->connection);

    switch (sqlite3_errcode(sql->connection)) {
    case SQLITE_CONSTRAINT: // no statement of ours breaks one in an intact file
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        sql_fail_damaged(sql, message);
        break;
    case SQLITE_FULL:
        sql_fail(sql, "the disk is full\nhint: free some space on it");
        break;
    case SQLITE_BUSY:
        sql_fail(sql, "another process holds the database\nhint: try again when it is done");
        break;
    case SQLITE_READONLY:
        sql_fail(sql,
                 "it or its directory is read-only\nhint: run as its owner, or name another file");
        break;
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        sql_fail(sql, "%s\nhint: check the path, its permissions and its disk",
                 cause != 0 ? g_strerror(cause) : message);
        break;
    default:
        sql_fail(sql, "%s", message);
    }
}

bool sql_check(Sql *sql, GError **error)
{
    if (sql_ok(sql)) {
        return true;
    }
    sql->is_failure_damage = false;
    g_propagate_error(error, g_steal_pointer(&sql->failure));
    return false;
}

bool sql_check_cancelled(Sql *sql)
{
    if (sql->cancelled) {
        sql_fail(sql, "the query was cancelled");
    }
    return sql_ok(sql);
}

void sql_begin_reading(Sql *sql)
{
    SQL_RUN(sql, "SAVEPOINT reading");
}

bool sql_end_reading(Sql *sql, GError **error)
{
    bool succeeded = sql_check(sql, error);

    SQL_RUN(sql, "RELEASE reading");
    sql_check(sql, NULL);
    return succeeded;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

// Files hold this function's results, so it must never change.
static void checksum(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t hash = 0;

    for (int i = 0; i < count; i++) {
        int type = sqlite3_value_type(values[i]);
        if (type == SQLITE_NULL) {
            return;
        }
        if (type == SQLITE_INTEGER) {
            uint64_t number = GUINT64_TO_LE((uint64_t)sqlite3_value_int64(values[i]));
            hash = XXH3_64bits_withSeed(&number, sizeof number, hash);
        } else {
            const void *bytes = sqlite3_value_blob(values[i]);
            hash = XXH3_64bits_withSeed(bytes, (size_t)sqlite3_value_bytes(values[i]),
                                        hash + (uint64_t)type);
        }
    }
    sqlite3_result_int(context, (int32_t)hash);
}

Sql *sql_open(const char *uri, int flags)
{
    Sql *sql = g_new0(Sql, 1);

    sql->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    flags |= SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &sql->connection, flags, NULL) != SQLITE_OK) {
        fail_as_sqlite_says(sql);
        return sql;
    }
    sqlite3_busy_timeout(sql->connection, BUSY_TIMEOUT_MS);
    sqlite3_create_function(sql->connection, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                            NULL, checksum, NULL, NULL);
    // A recording may come from anyone, and ours have neither views nor triggers.
    sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(sql->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return sql;
}

void sql_close(Sql *sql)
{
    g_hash_table_destroy(sql->statements);
    sqlite3_close(sql->connection);
    g_clear_error(&sql->failure);
    g_free(sql);
}

void sql_script(Sql *sql, const char *script)
{
    if (sql_ok(sql) && sqlite3_exec(sql->connection, script, NULL, NULL, NULL) != SQLITE_OK) {
        fail_as_sqlite_says(sql);
    }
}

void sql_copy_from(Sql *sql, Sql *source)
{
    if (!sql_ok(sql)) {
        return;
    }
    sqlite3_backup *backup =
        sqlite3_backup_init(sql->connection, "main", source->connection, "main");
    int result = backup != NULL ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE) {
        fail_as_sqlite_says(sql);
    }
}

static sqlite3_stmt *prepare(Sql *sql, const char *text)
{
    sqlite3_stmt *statement = g_hash_table_lookup(sql->statements, text);

    if (statement != NULL) {
        return statement;
    }
    if (sqlite3_prepare_v2(sql->connection, text, -1, &statement, NULL) != SQLITE_OK) {
        fail_as_sqlite_says(sql);
        return NULL;
    }
    g_hash_table_insert(sql->statements, (void *)text, statement);
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int position, const SqlValue *value)
{
    switch (value->type) {
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->bytes, (uint64_t)value->number,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_int64(statement, position, value->number);
    }
}

SqlRows sql_rows(Sql *sql, const char *text, const SqlValue *parameters)
{
    SqlRows rows = {sql, sql_ok(sql) ? prepare(sql, text) : NULL};

    for (int i = 0; parameters[i].type != 0 && sql_ok(sql); i++) {
        if (bind_value(rows.statement, i + 1, &parameters[i]) != SQLITE_OK) {
            fail_as_sqlite_says(sql);
        }
    }
    return rows;
}

bool sql_next(SqlRows *rows)
{
    int result = sql_ok(rows->sql) ? sqlite3_step(rows->statement) : SQLITE_DONE;

    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        fail_as_sqlite_says(rows->sql);
    }
    return result == SQLITE_ROW;
}

bool sql_next_intact(SqlRows *rows, const char *what)
{
    bool has_row = sql_next(rows);

    if (has_row && sql_column_int(rows, sqlite3_column_count(rows->statement) - 1) != 0) {
        sql_fail_damaged(rows->sql, what);
    }
    return has_row && sql_ok(rows->sql);
}

void sql_done(SqlRows *rows)
{
    sqlite3_reset(rows->statement);
}

int64_t sql_number(Sql *sql, const char *text, const SqlValue *parameters)
{
    g_auto(SqlRows) rows = sql_rows(sql, text, parameters);

    return sql_next(&rows) ? sql_column_int(&rows, 0) : 0;
}

int64_t sql_insert(Sql *sql, const char *text, const SqlValue *parameters)
{
    sql_number(sql, text, parameters);
    return sql_ok(sql) ? sqlite3_last_insert_rowid(sql->connection) : 0;
}

int64_t sql_column_int(const SqlRows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

const char *sql_column_text(const SqlRows *rows, int column)
{
    const char *text = (const char *)sqlite3_column_text(rows->statement, column);

    return text != NULL ? text : "";
}

Cursor sql_column_bytes(const SqlRows *rows, int column)
{
    const void *bytes = sqlite3_column_blob(rows->statement, column);

    return cursor_over(bytes, (size_t)sqlite3_column_bytes(rows->statement, column));
}
