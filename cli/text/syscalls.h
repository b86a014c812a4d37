// The table of system calls: how many, how many failed, and how long they took.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// Shows the reply's first histogram. `by_syscall` is the query's by_own_key.
void render_syscalls(Printer *printer, const QueryResult *result, bool by_syscall);
