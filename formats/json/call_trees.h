// The views CALLERS and CALLEES as JSON.
#pragma once

#include <stdio.h>

#include "query/reply/profile.h"
#include "query/reply/result.h"

// `direction` is the view.
void json_write_call_trees(FILE *file, const QueryResult *result, const ProfileStyle *style,
                           Pfleet__View direction);
