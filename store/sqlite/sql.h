// A SQLite connection with cached statements and bound parameters.
//
// As with a Cursor, the first failure sticks: later statements do nothing and give no rows, so
// a caller checks once, at the end, with sql_check().
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>

#include "base/cursor.h"

typedef struct {
    sqlite3 *connection;
    GHashTable *statements; // by the address of their text
    GError *failure;
    bool is_failure_damage;
    atomic_bool cancelled; // long readers check it through sql_check_cancelled()
} Sql;

// `flags` are SQLite's. Failing to open is a failure like any other. Statements can call
// checksum(VALUE...), which gives 32 bits of a hash of the values and their types, or NULL if
// one is NULL.
Sql *sql_open(const char *uri, int flags);
void sql_close(Sql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sql, sql_close)

static inline bool sql_ok(const Sql *sql)
{
    return sql->failure == NULL;
}

// Where a function that takes `GError **` can put a failure, unless there is one already.
static inline GError **sql_failure(Sql *sql)
{
    return sql_ok(sql) ? &sql->failure : NULL;
}

void sql_fail(Sql *sql, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sql_fail_damaged(Sql *sql, const char *what);

// Whether there is a failure, and damage in the file is its cause.
static inline bool sql_is_damaged(const Sql *sql)
{
    return sql->is_failure_damage;
}

// Hands over the failure, if there is one, after which statements run again.
bool sql_check(Sql *sql, GError **error);

// As sql_ok(), after failing if the connection has been cancelled.
bool sql_check_cancelled(Sql *sql);

// Between these two, all statements see the file as it was at one moment. They may be nested, also
// within a write. The second ends with sql_check(), since a failed read leaves nothing to undo.
void sql_begin_reading(Sql *sql);
bool sql_end_reading(Sql *sql, GError **error);

static inline bool sql_in_transaction(const Sql *sql)
{
    return sqlite3_get_autocommit(sql->connection) == 0;
}

typedef struct {
    int type;
    int64_t number; // or a blob's size
    const void *bytes;
} SqlValue;

static inline SqlValue sql_int(int64_t number)
{
    return (SqlValue){SQLITE_INTEGER, number, NULL};
}

static inline SqlValue sql_text(const char *text)
{
    return (SqlValue){SQLITE_TEXT, 0, text};
}

static inline SqlValue sql_blob(const void *bytes, size_t size)
{
    return (SqlValue){SQLITE_BLOB, (int64_t)size, bytes};
}

typedef struct {
    Sql *sql;
    sqlite3_stmt *statement;
} SqlRows;

// These take a string literal and then its parameters, which are borrowed until the rows are done.
#define SQL_ROWS(sql, ...) sql_rows(sql, SQL_STATEMENT(__VA_ARGS__, {0}))
#define SQL_RUN(sql, ...) ((void)SQL_NUMBER(sql, __VA_ARGS__))
#define SQL_NUMBER(sql, ...) sql_number(sql, SQL_STATEMENT(__VA_ARGS__, {0})) // 0 without a row
#define SQL_INSERT(sql, ...) sql_insert(sql, SQL_STATEMENT(__VA_ARGS__, {0})) // gives the row's id
#define SQL_STATEMENT(text, ...) "" text, ((const SqlValue[]){__VA_ARGS__})

// The same for a statement from a constant table. SQL_VALUES() makes the parameters.
SqlRows sql_rows(Sql *sql, const char *text, const SqlValue *parameters);
int64_t sql_number(Sql *sql, const char *text, const SqlValue *parameters);
int64_t sql_insert(Sql *sql, const char *text, const SqlValue *parameters);
#define SQL_VALUES(...) ((const SqlValue[]){__VA_ARGS__, {0}})

// Several statements without parameters, not cached.
void sql_script(Sql *sql, const char *script);

// Replaces the content of `sql` with one snapshot of `source`.
void sql_copy_from(Sql *sql, Sql *source);

bool sql_next(SqlRows *rows);

// For a statement whose last column is an IS_DAMAGED(). It fails at a damaged row, naming `what`.
bool sql_next_intact(SqlRows *rows, const char *what);

void sql_done(SqlRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SqlRows, sql_done)

// The columns of the present row. Text and bytes last until the next one.
int64_t sql_column_int(const SqlRows *rows, int column);
const char *sql_column_text(const SqlRows *rows, int column);
Cursor sql_column_bytes(const SqlRows *rows, int column);
