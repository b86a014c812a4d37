// What went wrong with each of several aggregators, and one error that tells it all.
#pragma once

#include "transport/address.h"

typedef struct {
    GError *of[ADDRESSES_MAX]; // by the aggregator's place in its list; NULL where nothing did
} Failures;

void failures_clear(Failures *failures);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Failures, failures_clear)

// Takes the error. It replaces an earlier one, unless that is a denial, which says more.
void failures_note(Failures *failures, size_t index, GError *error);

size_t failures_count(const Failures *failures);

// Needs at least one. If they differ it names each aggregator, and has their code if they agree.
void failures_sum_up(const Failures *failures, const AddressList *servers, GError **error);
