// The tables, and the checks that a cluster is fit to hold them.
#pragma once

#include "store/clickhouse/client/cluster.h"

// The value of the column `tier` in a capture's samples.
#define TIER_CAPTURED TIER_COUNT

// Makes what is missing, on every server. A database of a newer format is left untouched.
void schema_prepare(Cluster *cluster);

// Removes the rows that meet a condition, from every server. Those of the samples, which nothing
// reads without their windows, go in the background; for the others it waits.
void schema_delete(Cluster *cluster, const char *table, const char *condition);
