// What the uplink needs to know of a spooled batch's content. For its thread.
#pragma once

#include "agent/skew.h"
#include "agent/spool.h"

typedef struct {
    Spool *spool;
    const char *host; // the agent's present name
    WallClock server_clock;
    bool is_correcting; // so that a wrong clock is logged once
} Outgoing;

// What to send for a batch: its file, moved to the aggregator's time if that is far from ours.
GBytes *outgoing_frame(Outgoing *outgoing, uint64_t number, GError **error);

// Whether a refusal means that no aggregator will ever take the batch.
bool outgoing_is_hopeless(const Outgoing *outgoing, uint64_t number, const GError *refusal);
