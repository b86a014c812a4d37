// The events of the stored data as JSON, as `pfleet list --json` prints them.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

// `events` comes from event_support_list().
void json_write_events(FILE *file, const QueryResult *result, const GPtrArray *events);
