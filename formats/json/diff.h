// A reply of the view DIFF as JSON. pfleet-diff(1) describes the members.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

// `base_source` names where the base came from, which is the result's source unless two files were
// compared.
void json_write_diff(FILE *file, const QueryResult *result, const char *base_source);
