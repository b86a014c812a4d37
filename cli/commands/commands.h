// The verbs. Each has a file here, a row in main.c and a page in docs/man.
#pragma once

#include <glib.h>
#include <stdbool.h>

// argv[0] is the verb. One that runs a command sets *status to pass its exit status on.
typedef bool Command(int argc, char **argv, int *status, GError **error);

Command command_annotate;
Command command_backup;
Command command_delete;
Command command_diff;
Command command_doctor;
Command command_export;
Command command_flame;
Command command_heatmap;
Command command_hist;
Command command_hosts;
Command command_captures;
Command command_import;
Command command_key;
Command command_kmem;
Command command_list;
Command command_outliers;
Command command_record;
Command command_report;
Command command_stat;
Command command_timechart;
Command command_symbols;
Command command_top;
Command command_trace;
Command command_web;
