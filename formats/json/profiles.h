// The view ROWS as JSON, as `pfleet report --json` prints it.
#pragma once

#include <stdio.h>

#include "query/reply/profile.h"
#include "query/reply/result.h"

void json_write_profiles(FILE *file, const QueryResult *result, const ProfileStyle *style);
