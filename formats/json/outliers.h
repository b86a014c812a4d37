// A reply of the view OUTLIERS as JSON. pfleet-outliers(1) describes the members.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

void json_write_outliers(FILE *file, const QueryResult *result);
