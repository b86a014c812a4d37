// The view OUTLIERS: fetches each host's share of every row, and reports the hosts that are unlike
// their peers.
#pragma once

#include "query/compare/common/query_source.h"

Pfleet__Reply *outliers_answer(const Pfleet__Query *query, const QuerySource *source, Arena *arena,
                               GError **error);
