#include "store/sqlite/format/schema.h"

#include <inttypes.h>

#include "store/sqlite/format/levels.h"

#define APPLICATION_ID 0x70666c74 // "pflt"
#define FORMAT_VERSION 2

// A column marked "name" holds an id of `names`, or 0 for unknown. A column `day` holds the latest
// day since 1970 of the data that uses the row.
//
// This text, comments included, is what files of the first release hold, so it never changes.
// docs/internals/storage.md tells what format 2 puts into the same columns.
static const char format_1[] =
    "CREATE TABLE names (\n"
    "  id INTEGER PRIMARY KEY, day INTEGER NOT NULL, text TEXT NOT NULL UNIQUE,\n"
    "  lasting INTEGER NOT NULL DEFAULT 0); -- whether anything but stacks uses it\n"

    "CREATE TABLE functions (\n"
    "  id INTEGER PRIMARY KEY, day INTEGER NOT NULL,\n"
    "  kind INTEGER NOT NULL,\n"
    "  dso INTEGER NOT NULL,      -- name\n"
    "  build_id INTEGER NOT NULL, -- name; this and start are 0 unless it has no symbol\n"
    "  start INTEGER NOT NULL,\n"
    "  sym TEXT NOT NULL,\n"
    "  suffix TEXT NOT NULL DEFAULT '',     -- what follows dso+0xSTART in sym\n"
    "  named INTEGER NOT NULL DEFAULT 0,    -- the function that supplied symbols made of it\n"
    "  has_twin INTEGER NOT NULL DEFAULT 0, -- and whether its build has others of that name\n"
    "  UNIQUE (sym, dso, kind, build_id, start));\n"
    "CREATE INDEX unnamed_functions ON functions (build_id) WHERE start != 0;\n"
    "CREATE INDEX renamed_functions ON functions (id, named, has_twin) WHERE named != 0;\n"
    "CREATE INDEX twins ON functions (day) WHERE has_twin;\n"

    "CREATE TABLE supplied (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  day INTEGER NOT NULL, -- until which it awaits data of its build\n"
    "  build_id TEXT NOT NULL, of_lines INTEGER NOT NULL,\n"
    "  start INTEGER NOT NULL, end INTEGER NOT NULL,\n"
    "  data BLOB NOT NULL); -- Spans in a zstd frame\n"
    "CREATE INDEX supplied_by_address ON supplied (build_id, of_lines, end, start);\n"

    "CREATE TABLE programs (\n"
    "  id INTEGER PRIMARY KEY, day INTEGER NOT NULL, -- the other columns are names\n"
    "  exe INTEGER NOT NULL, build_id INTEGER NOT NULL,\n"
    "  cgroup INTEGER NOT NULL, container INTEGER NOT NULL, unit INTEGER NOT NULL,\n"
    "  UNIQUE (exe, build_id, cgroup, container, unit));\n"

    "CREATE TABLE events (\n"
    "  id INTEGER PRIMARY KEY, day INTEGER NOT NULL,\n"
    "  name INTEGER NOT NULL, -- name\n"
    "  unit INTEGER NOT NULL, -- name\n"
    "  UNIQUE (name, unit));\n"

    "CREATE TABLE origins (\n"
    "  id INTEGER PRIMARY KEY, day INTEGER NOT NULL,\n"
    "  host INTEGER NOT NULL,      -- name\n"
    "  labels BLOB NOT NULL,       -- names as varints: key, value, key, value\n"
    "  kernel INTEGER NOT NULL,    -- name\n"
    "  cpu_model INTEGER NOT NULL, -- name\n"
    "  cpu_count INTEGER NOT NULL,\n"
    "  version INTEGER NOT NULL,   -- name\n"
    "  of_command INTEGER NOT NULL,\n"
    "  UNIQUE (host, labels, kernel, cpu_model, cpu_count, version, of_command));\n"

    "CREATE TABLE hosts (\n"
    "  host INTEGER PRIMARY KEY, -- name; the other columns are of its latest batch\n"
    "  start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, interval_ns INTEGER NOT NULL,\n"
    "  origin INTEGER NOT NULL);\n"

    "CREATE TABLE retired (host INTEGER PRIMARY KEY); -- name\n"

    "CREATE TABLE spools (\n"
    "  id INTEGER NOT NULL,\n"
    "  host INTEGER NOT NULL,            -- name\n"
    "  dropped_batches INTEGER NOT NULL, -- the greatest total that it has reported\n"
    "  PRIMARY KEY (id, host)) WITHOUT ROWID;\n"

    "CREATE TABLE receipts (\n"
    "  second INTEGER NOT NULL, -- of the batch's start, before any correction\n"
    "  print INTEGER NOT NULL,  -- a hash of that start, its host and its id\n"
    "  shift INTEGER NOT NULL,  -- seconds: the correction\n"
    "  PRIMARY KEY (second, print)) WITHOUT ROWID;\n"
    "CREATE INDEX shifted_receipts ON receipts (second + shift) WHERE shift != 0;\n"

    "CREATE TABLE windows (\n"
    "  level INTEGER NOT NULL, -- 0 for a batch, 1 for five minutes, 2 for an hour, 3 for a day,\n"
    "                          -- 4 for a capture's batch\n"
    "  start_ns INTEGER NOT NULL, serial INTEGER NOT NULL, origin INTEGER NOT NULL,\n"
    "  cohort INTEGER NOT NULL, -- name; in a capture, the capture's id\n"
    "  pool INTEGER NOT NULL, rolled INTEGER NOT NULL, data BLOB NOT NULL,\n"
    "  PRIMARY KEY (level DESC, start_ns, serial)) WITHOUT ROWID;\n"

    "CREATE TABLE captures (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  name TEXT UNIQUE, -- NULL once it has expired, until it has been swept\n"
    "  start_ns INTEGER NOT NULL, last_start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL);\n"

    "CREATE TABLE pools (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, level INTEGER NOT NULL, start_ns INTEGER NOT NULL,\n"
    "  members INTEGER NOT NULL, series BLOB NOT NULL);\n"
    "CREATE INDEX pools_by_time ON pools (level, start_ns);\n"

    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL);\n"

    "CREATE TABLE trees (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  hour INTEGER NOT NULL, -- since 1970\n"
    "  host_group TEXT NOT NULL,\n"
    "  capture INTEGER NOT NULL, -- 0 for the continuous data\n"
    "  sealed INTEGER NOT NULL DEFAULT 0);\n"
    "CREATE INDEX trees_by_hour ON trees (hour, host_group);\n"

    "CREATE TABLE chunks (\n"
    "  id INTEGER PRIMARY KEY, tree INTEGER NOT NULL,\n"
    "  part INTEGER NOT NULL, -- 0 for frames, 1 for nodes, 2 for sites\n"
    "  position INTEGER NOT NULL, end INTEGER NOT NULL, -- items before it, and up to its end\n"
    "  data BLOB NOT NULL,\n"
    "  UNIQUE (tree, part, position));\n"

    "CREATE TABLE todo (\n"
    "  level INTEGER NOT NULL,\n"
    "  job INTEGER NOT NULL, -- 0 to pool, 1 to roll up\n"
    "  start_ns INTEGER NOT NULL, cohort INTEGER NOT NULL,\n"
    "  touched_ns INTEGER NOT NULL, bytes INTEGER NOT NULL,\n"
    "  failed_ns INTEGER NOT NULL DEFAULT 0, -- when the job last failed\n"
    "  PRIMARY KEY (level, job, start_ns, cohort)) WITHOUT ROWID;\n"

    "CREATE TABLE marks (id INTEGER PRIMARY KEY, value INTEGER NOT NULL);\n";

// A flipped bit in a row's header can drop a column and move the later ones up. So another column
// follows the checksum, which could otherwise go missing as if the row had never had one.
#define ADD_CHECKSUM(table, next_column)                                                           \
    "ALTER TABLE " table " ADD COLUMN checksum INTEGER;\n"                                         \
    "ALTER TABLE " table " ADD COLUMN " next_column " INTEGER;\n"

// This step rewrites no row, so it takes the same few pages whatever the file's size. The rows that
// it finds keep a NULL checksum, and are read unchecked.
// clang-format off
static const char format_2[] =
    ADD_CHECKSUM("names", "checksum_version")
    ADD_CHECKSUM("functions", "checksum_version")
    ADD_CHECKSUM("programs", "checksum_version")
    ADD_CHECKSUM("events", "checksum_version")
    ADD_CHECKSUM("origins", "checksum_version")
    ADD_CHECKSUM("pools", "checksum_version")
    ADD_CHECKSUM("windows", "key_checksum")

    "CREATE TABLE revoked_keys (public_key BLOB PRIMARY KEY) WITHOUT ROWID;\n"

    "PRAGMA user_version = 2;\n";
// clang-format on

// Whether the database holds nothing at all, not even another program's tables.
static bool is_blank(Sql *sql)
{
    return SQL_NUMBER(sql, "SELECT count(*) FROM sqlite_schema") == 0 &&
           SQL_NUMBER(sql, "PRAGMA application_id") == 0;
}

void schema_create(Sql *sql)
{
    if (!is_blank(sql)) {
        return;
    }
    // With smaller pages a typical blob has one to itself, which nearly doubles the file.
    sql_script(sql, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE");
    if (is_blank(sql)) { // another writer may have been quicker
        sql_script(sql, format_1);
        sql_script(sql, format_2);
        mark_set(sql, MARK_IDENTITY, SQL_NUMBER(sql, "SELECT random() & ((1 << 60) - 1)"));
        sql_script(sql, "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID));
    }
    sql_script(sql, "COMMIT");
}

bool schema_is_older(Sql *sql)
{
    return SQL_NUMBER(sql, "PRAGMA user_version") < FORMAT_VERSION;
}

void schema_upgrade(Sql *sql)
{
    if (schema_is_older(sql)) {
        sql_script(sql, format_2);
    }
}

bool schema_is_newer(Sql *sql)
{
    return SQL_NUMBER(sql, "PRAGMA user_version") > FORMAT_VERSION;
}

void schema_check(Sql *sql)
{
    int64_t version = SQL_NUMBER(sql, "PRAGMA user_version");

    if (SQL_NUMBER(sql, "PRAGMA application_id") != APPLICATION_ID) {
        sql_fail(sql, "it is not a pfleet database" NOT_OURS_HINT);
    } else if (version > FORMAT_VERSION) {
        sql_fail(sql,
                 "a newer pfleet wrote it (format %" PRId64 "; this one knows %d)\n"
                 "hint: upgrade pfleet",
                 version, FORMAT_VERSION);
    }
}
