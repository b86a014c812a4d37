// What is usual in a group of peers: each row's median part of a host, and how hosts vary about it.
//
// All estimates are robust ones, the median and the median absolute deviation (MAD), because the
// outliers that are sought are in the data and would distort a mean or a variance.
#pragma once

#include "query/compare/common/change_score.h"
#include "query/compare/outliers/peers.h"

// Smaller differences in a row's part of a host are not worth anyone's time, however certain.
#define PART_DIFFERENCE_MIN 0.01

// One row in one group.
typedef struct {
    const Pfleet__Row *row;
    double *parts; // by member: the row's part of its total
    double median;
    double deviation; // a standard deviation, relative to the median and beyond sampling noise
} PeerRow;

// A member is a host of the group. Arrays are by member unless they say otherwise.
typedef struct {
    const PeerGroup *group;
    Arena *arena;
    size_t size;
    uint32_t *member_numbers; // by host: the member's index plus 1, or 0

    // Of the members' totals.
    double *weights;
    double *samples;
    double *rates;
    double median_samples;
    double median_rate;
    double rate_deviation;

    GArray *rows;             // of PeerRow: those that are a noticeable part of some member
    double typical_deviation; // the median of the rows'
    double *usual_ratios;     // the median ratio of a member's parts to the group's
    bool has_heavy_tails;     // many members lie far from the median in some small row
} PeerStatistics;

// The profile has shares of the group's hosts, which are among `host_count`.
PeerStatistics peer_statistics_find(const Pfleet__Profile *profile, size_t host_count,
                                    const PeerGroup *group);
void peer_statistics_clear(PeerStatistics *statistics);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PeerStatistics, peer_statistics_clear)

// Tests a member's part of a row against the part that is expected of it.
ChangeScore peer_statistics_test_part(const PeerStatistics *statistics, const PeerRow *row,
                                      SampledValue own, double expected);

// Tests a member's rate against the median one.
ChangeScore peer_statistics_test_load(const PeerStatistics *statistics, SampledValue own);
