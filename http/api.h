// The handlers of /api. Each follows the rules of the verb of its name, and writes the JSON that
// the verb prints with --json. No parameter names a file or a source, or writes anything.
#pragma once

#include "formats/json/json.h"
#include "http/query_call.h"

QueryHandler api_report;
QueryHandler api_stat;
QueryHandler api_hosts;
QueryHandler api_flame;
QueryHandler api_diff;
QueryHandler api_outliers;

// The table of sort keys, from which the browser makes its filters and menus.
json_t *api_describe_keys(void);
