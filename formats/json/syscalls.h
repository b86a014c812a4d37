// Histograms of system calls as JSON, as `pfleet trace --json` prints them.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

// Writes the reply's first histogram. `by_syscall` is the query's by_own_key.
void json_write_syscalls(FILE *file, const QueryResult *result, bool by_syscall);
