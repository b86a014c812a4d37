// The views that compare: DIFF, DIFF_STACKS and OUTLIERS. query_answer() comes here for them.
//
// A comparison first fetches plain tables from a QuerySource, then runs its statistics on them, and
// puts a typed result in the Reply. docs/internals/statistics.md explains the methods.
//
//   common/     the source of the tables, and the test of two sampled amounts
//   diff/       fetch_sides and extra_tables fetch. match lines up the rows, measurement averages
//               each over the hosts, significance and gate judge it, and diff makes the reply.
//   outliers/   peers groups the hosts, peer_statistics finds what is usual in a group,
//               outlier_scores judges each host, and outliers makes the reply.
#pragma once

#include "query/compare/common/query_source.h"

bool view_is_comparison(Pfleet__View view);

// Checks the parts of a query that only a comparison has. Fails with ERROR_USAGE. A client may call
// it to report such a mistake before it opens a source.
bool comparison_check_query(const Pfleet__Query *query, GError **error);

// Answers a query in one of these views. The base of a diff comes from `base_source`, or from
// `source` too if that is NULL. The reply lives in the arena, and is as reply_check() leaves it.
Pfleet__Reply *comparison_answer(const Pfleet__Query *query, const QuerySource *source,
                                 const QuerySource *base_source, Arena *arena, GError **error);

// Whether the failure of a query is that of an aggregator from before these views. Its client can
// then run comparison_answer() itself, since such an aggregator does know the inner queries.
bool comparison_was_unknown(const Pfleet__Query *query, const GError *failure);

// Fails with ERROR_INVALID if the query is a comparison, and the reply lacks its result.
bool comparison_check_reply(const Pfleet__Query *query, const Pfleet__Reply *reply, GError **error);
