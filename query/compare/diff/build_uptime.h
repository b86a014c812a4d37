// Rates of a build that hosts ran for only part of a range.
//
// A reply's rates are over all the time that a host reported. During a rollout that would make the
// new build look cheap on a host that has only just started it.
#pragma once

#include "query/compare/common/query_source.h"

// If `query` selects by build id, this asks when each host ran what is selected, and makes the
// shares in `reply` rates over that time.
bool build_uptime_correct(const QuerySource *source, const Pfleet__Query *query,
                          Pfleet__Reply *reply, Arena *arena, GError **error);
