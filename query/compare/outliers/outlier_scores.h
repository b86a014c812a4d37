// Decides whether a host is an outlier in its group of peers, by a row or by its load.
#pragma once

#include "query/compare/outliers/peer_statistics.h"

// Returns NULL if the member is like its peers. The caller fills in the outlier's host, its group
// and its differences.
Pfleet__Outlier *outlier_scores_judge(const PeerStatistics *statistics, size_t member,
                                      Arena *arena);

// Fills in the least differences that would have made a member an outlier.
void outlier_scores_sensitivity(const PeerStatistics *statistics, Pfleet__PeerGroup *group);
