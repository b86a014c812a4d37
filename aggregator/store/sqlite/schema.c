#include "aggregator/store/sqlite/schema.h"

#include <inttypes.h>

#define APPLICATION_ID 0x70666c74 // "pflt"
#define FORMAT_VERSION 1

// A column marked "name" holds an id of `names`, or 0 for unknown.
static const char tables[] =
    "CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);\n"

    "CREATE TABLE functions (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  kind INTEGER NOT NULL,\n"
    "  dso INTEGER NOT NULL,      -- name\n"
    "  sym INTEGER NOT NULL,      -- name\n"
    "  build_id INTEGER NOT NULL, -- name; this and start are 0 unless it has no symbol\n"
    "  start INTEGER NOT NULL,\n"
    "  UNIQUE (sym, dso, kind, build_id, start));\n"

    "CREATE TABLE programs (\n"
    "  id INTEGER PRIMARY KEY, -- the other columns are names\n"
    "  comm INTEGER NOT NULL, exe INTEGER NOT NULL, build_id INTEGER NOT NULL,\n"
    "  cgroup INTEGER NOT NULL, container INTEGER NOT NULL, unit INTEGER NOT NULL,\n"
    "  UNIQUE (comm, exe, build_id, cgroup));\n"

    "CREATE TABLE events (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name INTEGER NOT NULL, -- name\n"
    "  unit INTEGER NOT NULL, -- name\n"
    "  UNIQUE (name, unit));\n"

    "CREATE TABLE origins (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  host INTEGER NOT NULL,      -- name\n"
    "  labels BLOB NOT NULL,       -- names as varints: key, value, key, value\n"
    "  kernel INTEGER NOT NULL,    -- name\n"
    "  cpu_model INTEGER NOT NULL, -- name\n"
    "  cpu_count INTEGER NOT NULL,\n"
    "  version INTEGER NOT NULL,   -- name\n"
    "  UNIQUE (host, labels, kernel, cpu_model, cpu_count, version));\n"

    "CREATE TABLE hosts (\n"
    "  host INTEGER PRIMARY KEY, -- name; the other columns are of its latest batch\n"
    "  start_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL, interval_ns INTEGER NOT NULL,\n"
    "  origin INTEGER NOT NULL);\n"

    "CREATE TABLE retired (host INTEGER PRIMARY KEY); -- name\n"

    "CREATE TABLE spools (\n"
    "  id INTEGER NOT NULL,\n"
    "  host INTEGER NOT NULL,            -- name\n"
    "  dropped_batches INTEGER NOT NULL, -- the greatest total that it has reported\n"
    "  PRIMARY KEY (id, host)) WITHOUT ROWID;\n"

    "CREATE TABLE batches (\n"
    "  start_ns INTEGER NOT NULL,\n"
    "  host INTEGER NOT NULL, -- name\n"
    "  id BLOB NOT NULL,\n"
    "  duration_ns INTEGER NOT NULL, interval_ns INTEGER NOT NULL, origin INTEGER NOT NULL,\n"
    "  dropped_batches INTEGER NOT NULL, -- that no batch had told of before\n"
    "  instance INTEGER NOT NULL, clock_offset_ns INTEGER NOT NULL,\n"
    "  notices BLOB NOT NULL, -- names as varints\n"
    "  series BLOB NOT NULL,\n"
    "  counters BLOB NOT NULL,\n"
    "  PRIMARY KEY (start_ns, host, id)) WITHOUT ROWID;\n"
    "CREATE INDEX corrected_batches ON batches (start_ns + clock_offset_ns, host, id)\n"
    "  WHERE clock_offset_ns != 0;\n"

    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL);\n"

    "CREATE TABLE trees (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  hour INTEGER NOT NULL, -- since 1970\n"
    "  host_group TEXT NOT NULL,\n"
    "  sealed INTEGER NOT NULL DEFAULT 0);\n"
    "CREATE INDEX trees_by_hour ON trees (hour, host_group);\n"

    "CREATE TABLE chunks (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  tree INTEGER NOT NULL,\n"
    "  part INTEGER NOT NULL,     -- 0 for nodes, 1 for sites\n"
    "  position INTEGER NOT NULL, -- how many come before this chunk\n"
    "  data BLOB NOT NULL,\n"
    "  UNIQUE (tree, part, position));\n"

    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";\n"
                                                           "PRAGMA user_version = " G_STRINGIFY(
                                                               FORMAT_VERSION) ";\n";

bool schema_is_blank(Sql *sql)
{
    return SQL_NUMBER(sql, "SELECT count(*) FROM sqlite_schema") == 0 &&
           SQL_NUMBER(sql, "PRAGMA application_id") == 0;
}

void schema_create(Sql *sql)
{
    if (!schema_is_blank(sql)) {
        return;
    }
    // With smaller pages a typical blob has one to itself, which nearly doubles the file.
    sql_script(sql, "PRAGMA page_size = 16384; BEGIN IMMEDIATE");
    if (schema_is_blank(sql)) { // another writer may have been quicker
        sql_script(sql, tables);
    }
    sql_script(sql, "COMMIT");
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
