// The fleet's counters and the health of its agents, in Prometheus's text format.
#pragma once

#include "http/query_call.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

// Describes the hosts that the parameters select, by default over the last five minutes. It is not
// a failure if there is no data.
QueryHandler metrics_write;
