// Requests to an aggregator, one at a time, and their answers.
#pragma once

#include <stdatomic.h>

#include "proto/message.h"

typedef struct Remote Remote;

// `server` overrides the key file's address, unless it is NULL.
Remote *remote_open(const char *key_path, const char *server, GError **error);
void remote_close(Remote *remote);

const char *remote_address(const Remote *remote);

// Keeps *percent up to date. On SIGINT or SIGTERM it stops the query on the aggregator, and then
// lets the signal take effect. The reply lives in the arena.
Pfleet__Reply *remote_query(Remote *remote, const Pfleet__Query *query, atomic_uint *percent,
                            Arena *arena, GError **error);

// Sends a Retire or a Delete, and gives the answer that goes with it, in the arena.
Pfleet__Envelope *remote_order(Remote *remote, const Pfleet__Envelope *order, Arena *arena,
                               GError **error);

// Returns once the batch is on the aggregator's disk.
bool remote_send_batch(Remote *remote, const Pfleet__Batch *batch, GError **error);
