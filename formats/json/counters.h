// The view COUNTERS as JSON, as `pfleet stat --json` prints it.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

void json_write_counters(FILE *file, const QueryResult *result);
