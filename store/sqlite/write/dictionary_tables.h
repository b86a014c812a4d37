// The five tables of the dictionary, for the macros that spell each one's statements.
#pragma once

#include "store/sqlite/format/checksum.h"

// Each calls X(table, columns, key, key in descending order, places). `key` is the columns of its
// unique index, and `places` a parameter for each, from ?2 on.
#define NAMES_TABLE(X) X("names", NAMES_COLUMNS, "text", "text DESC", "?2")
#define FUNCTIONS_TABLE(X)                                                                         \
    X("functions", FUNCTIONS_COLUMNS, "sym, dso, kind, build_id, start",                           \
      "sym DESC, dso DESC, kind DESC, build_id DESC, start DESC", "?2, ?3, ?4, ?5, ?6")
#define PROGRAMS_TABLE(X)                                                                          \
    X("programs", PROGRAMS_COLUMNS, "exe, build_id, cgroup, container, unit",                      \
      "exe DESC, build_id DESC, cgroup DESC, container DESC, unit DESC", "?2, ?3, ?4, ?5, ?6")
#define EVENTS_TABLE(X) X("events", EVENTS_COLUMNS, "name, unit", "name DESC, unit DESC", "?2, ?3")
#define HOST_INFOS_TABLE(X)                                                                        \
    X("origins", HOST_INFOS_COLUMNS,                                                               \
      "host, labels, kernel, cpu_model, cpu_count, version, of_command",                           \
      "host DESC, labels DESC, kernel DESC, cpu_model DESC, cpu_count DESC, version DESC, "        \
      "of_command DESC",                                                                           \
      "?2, ?3, ?4, ?5, ?6, ?7, ?8")
