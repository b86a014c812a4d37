// The order in which an agent tries its aggregators. This file only decides; the uplink connects.
//
// Each host has a preferred order of its own, from a hash of its name (rendezvous hashing). So the
// hosts spread evenly over the aggregators, the hosts of one that fails spread evenly over the
// rest, and a change to the list moves few hosts.
#pragma once

#include "transport/key_file.h"

typedef struct {
    KeyFile key; // with its aggregators in the order in which to try them now
    AddressList preferred;
    unsigned refusals;     // consecutive ones, by the first aggregator
    unsigned batches_left; // until the agent returns to its preferred aggregator
} ServerOrder;

void server_order_init(ServerOrder *order, const KeyFile *key, const char *host);

// The aggregator at this index in `key` has accepted the connection, and becomes the first.
void server_order_note_connection(ServerOrder *order, size_t index);

// Moves the first aggregator to the back: at once if the connection failed, and after a few times
// in a row if it only refused a batch.
void server_order_note_failure(ServerOrder *order, bool has_refused);
void server_order_note_success(ServerOrder *order);

// Call it for each batch that is delivered on time. After 60 to 120 batches to another aggregator
// than the preferred one, it restores the preferred order and returns true. The caller then
// reconnects.
bool server_order_return_to_preferred(ServerOrder *order);
