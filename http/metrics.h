// The fleet's counters and the pipeline's health, in Prometheus's text format.
#pragma once

#include "http/subquery.h"

#define TYPE_METRICS "text/plain; version=0.0.4; charset=utf-8"

// Of the hosts that `flags` select, and of the last five minutes unless they say otherwise. No
// data is no failure. `client_fd` is as for subquery_run().
GBytes *metrics_gather(Subqueries *subqueries, char *const *flags, int client_fd, GError **error);
