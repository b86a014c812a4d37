// The view HOSTS as JSON, as `pfleet hosts --json` prints it.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

// Writes the first `top` hosts, or all for 0.
void json_write_hosts(FILE *file, const QueryResult *result, uint32_t top);
