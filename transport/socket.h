// What the two ends of the transport share. Private to them.
#pragma once

#include <zmq.h>

#include "model/message.h"

void *socket_new(void *context, int type);
void socket_set(void *socket, int option, int value);

// Stamps the protocol version on the envelope, and sends it without blocking.
bool socket_send(void *socket, Pfleet__Envelope *envelope);

// Drops what is left of a message of which one frame has been read.
void socket_skip_rest(void *socket);

Pfleet__Envelope *socket_unpack(zmq_msg_t *frame, Arena *arena, GError **error);

// Fails if the envelope needs a newer reader, with ERROR_FAILED: an upgrade mends it, so an agent
// must keep its batch. `reader` is what to upgrade.
bool socket_check_version(const Pfleet__Envelope *envelope, const char *reader, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(zmq_msg_t, zmq_msg_close)
