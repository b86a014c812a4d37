// Requests to an aggregator. If a key names several, the first that answers is used. If that one is
// lost or says "try later", the requests that it has not answered go to the next.
#pragma once

#include <stdatomic.h>

#include "model/message.h"
#include "transport/key_file.h"

typedef struct Remote Remote;

// `servers` overrides the key file's addresses, unless it is NULL.
Remote *remote_open(const char *key_path, const char *servers, GError **error);
Remote *remote_connect(const KeyFile *key, GError **error);
void remote_close(Remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_close)

// The address of the aggregator that is in use. It lasts until the next request.
const char *remote_address(const Remote *remote);
const AddressList *remote_addresses(const Remote *remote); // of all that it may use

// Keeps *percent up to date, unless that is NULL. Once `cancel_fd`, which may be -1, is readable,
// it stops the query on the aggregator and fails. The reply lives in the arena.
Pfleet__Reply *remote_query(Remote *remote, const Pfleet__Query *query, atomic_uint *percent,
                            int cancel_fd, Arena *arena, GError **error);

// How far this machine's clock is ahead of the fleet's time. It is 0 if that is under a minute, or
// if the aggregator's time is unconfirmed.
bool remote_clock_offset(Remote *remote, int64_t *offset_ns, GError **error);

// Sends a Hello, Retire, Delete, AddSymbols or ImportCheck, and gives its answer, in the arena.
// A confirmed Delete goes to one aggregator only: a second would answer that nothing matches.
Pfleet__Envelope *remote_request(Remote *remote, const Pfleet__Envelope *request, Arena *arena,
                                 GError **error);

// Sends a request for a capture, or a lease of one, and never fails over. The answer lives in the
// arena.
Pfleet__CaptureProgress *remote_capture(Remote *remote, const Pfleet__Envelope *message,
                                        Arena *arena, GError **error);

// Several batches are under way at once, so a failure may be an earlier one's. All are on the
// aggregator's disk once remote_flush() has succeeded, which must come before any other request.
bool remote_send_batch(Remote *remote, const Pfleet__Batch *batch, GError **error);
bool remote_flush(Remote *remote, GError **error);
uint64_t remote_batches_stored(const Remote *remote);
