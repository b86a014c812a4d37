// A lane for each host, in which an event's rate is stacked by command over time.
#pragma once

#include <stdio.h>

#include "query/reply/result.h"

#define TIMECHART_KEYS "host,time,comm"
#define TIMECHART_KEY_COUNT 3

// Draws the reply's first profile, which has a rate, and rows by TIMECHART_KEYS.
void render_timechart(FILE *file, const QueryResult *result);
