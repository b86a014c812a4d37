// The view CAPTURES as JSON, as `pfleet captures --json` prints it.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

void json_write_captures(FILE *file, const QueryResult *result);
