// A CURVE connection to an aggregator for each host of the load, all on one thread. A batch is
// sent again for as long as it is refused with "try later"; any other refusal is an error.
#pragma once

#include "tests/bench/load.h"
#include "transport/key_file.h"

typedef struct Senders Senders;

// Of the batches that have been acknowledged.
typedef struct {
    uint64_t samples;
    Sum weight;
    uint64_t wire_bytes; // each batch once, with its envelope, encryption and ZeroMQ's framing
    uint64_t refusals;
    GArray *ack_ns; // int64_t: from each one's first sending to its ack
} SentTotals;

// Returns once every host's Hello has been acknowledged.
Senders *senders_open(const KeyFile *key, const Load *load, uint32_t hosts, GError **error);
void senders_close(Senders *senders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Senders, senders_close)

bool senders_send(Senders *senders, uint32_t host, const Pfleet__Batch *batch, GError **error);

// Both take answers, and fail after a minute without an ack. The first returns once no more than
// `in_flight_max` batches await one, and the second at a monotonic deadline.
bool senders_drain(Senders *senders, unsigned in_flight_max, GError **error);
bool senders_idle(Senders *senders, int64_t deadline_ns, GError **error);

const SentTotals *senders_totals(const Senders *senders);
