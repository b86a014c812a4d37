// Which of several aggregators an agent turns to. It only decides; the uplink acts.
//
// Each host has an order of its own, drawn from its name. So the hosts spread evenly, those of an
// aggregator that fails spread evenly over the rest, and a change to the list moves few of them.
#pragma once

#include "transport/key_file.h"

typedef struct {
    KeyFile key; // with its aggregators in the order in which to try them now
    AddressList preferred;
    unsigned refusals;     // in a row, by the first of the key's
    unsigned batches_left; // how many more batches to send it, unless it is the preferred one
} ServerOrder;

void server_order_init(ServerOrder *order, const KeyFile *key, const char *host);

// The aggregator at this place in the key has taken the connection, and becomes the first.
void server_order_note_connection(ServerOrder *order, size_t index);

// The first has let the agent down, and goes to the back. One that only refused gets a few tries.
void server_order_note_failure(ServerOrder *order, bool has_refused);
void server_order_note_success(ServerOrder *order);

// For each batch that is delivered on time. After 60 to 120 away from the preferred
// aggregator it restores the order, and returns true: it is time to connect anew.
bool server_order_return_to_preferred(ServerOrder *order);
