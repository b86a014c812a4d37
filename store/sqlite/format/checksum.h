// The SQL that checks a row against its column `checksum`. sql_open() defines checksum().
//
// A checksum covers all of a row but its `day`. It is NULL in a row that format 1 wrote, and such a
// row counts as intact.
#pragma once

#define NAMES_COLUMNS "id, text, lasting"
#define FUNCTIONS_COLUMNS "id, kind, dso, build_id, start, sym, suffix, named, has_twin"
#define PROGRAMS_COLUMNS "id, exe, build_id, cgroup, container, unit"
#define EVENTS_COLUMNS "id, name, unit"
#define HOST_INFOS_COLUMNS "id, host, labels, kernel, cpu_model, cpu_count, version, of_command"
#define WINDOWS_COLUMNS "origin, level, start_ns, serial, cohort, pool, rolled, data"
#define GROUP_ROLLUPS_COLUMNS "id, level, start_ns, members, series"

// A table to select from, which has that column even in a file of format 1. Of two columns with one
// name, SQLite takes the first.
#define CHECKED(table) "(SELECT *, NULL AS checksum FROM " table ")"

#define IS_DAMAGED(columns)                                                                        \
    "((ifnull(checksum, checksum(" columns ")) = checksum(" columns ")) IS NOT TRUE)"

// Gives the row of an id its checksum, if it has none. A change to a row first sets that to NULL.
#define SET_CHECKSUM(table, columns)                                                               \
    "UPDATE " table " SET " NEW_CHECKSUM(columns) " WHERE id = ? AND checksum ISNULL"
#define NEW_CHECKSUM(columns) "checksum = checksum(" columns "), checksum_version = 1"
