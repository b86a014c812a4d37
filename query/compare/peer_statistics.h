// What is usual in a group of peers: each row's median part of a host, and how hosts vary about it.
#pragma once

#include "query/compare/peers.h"
#include "query/compare/sampling_noise.h"

// Smaller differences in a row's part of a host are not worth anyone's time, however certain.
#define PART_DIFFERENCE_MIN 0.01

// One row in one group. Arrays are by member.
typedef struct {
    const Pfleet__Row *row;
    double *parts; // of each member's total
    double median;
    double deviation; // relative, and beyond sampling noise
} Trait;

typedef struct {
    const PeerGroup *group;
    Arena *arena;
    size_t size;
    uint32_t *members; // by host, from 1
    double *weights;   // of the members' totals
    double *samples;
    double *rates;
    double median_samples;
    GArray *traits; // of the rows that are a noticeable part of some member
    double typical_deviation;
    double median_rate;
    double rate_deviation;
    double *usual_ratios; // how each member's parts compare with the median's, but for its odd rows
    bool has_heavy_tails; // many members lie far from the median in some small matter
} Survey;

// The profile has shares of the group's hosts, which are among `host_count`.
Survey survey_take(const Pfleet__Profile *profile, size_t host_count, const PeerGroup *group);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

// A member's part of a row against the part that is expected of it.
Evidence survey_weigh_part(const Survey *survey, const Trait *trait, Sampled own, double expected);

// A member's rate against the median one.
Evidence survey_weigh_load(const Survey *survey, Sampled own);
