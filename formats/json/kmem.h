// Kernel allocations as JSON, as `pfleet kmem --json` prints them.
#pragma once

#include <stdio.h>

#include "query/reply/kmem.h"
#include "query/reply/result.h"

void json_write_kmem(FILE *file, const QueryResult *result, const KmemSummary *summary);
