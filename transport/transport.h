// Envelopes over ZeroMQ: DEALER to ROUTER, always with CURVE. No other module knows of ZeroMQ.
#pragma once

#include "model/message.h"
#include "transport/failures.h"
#include "transport/key_file.h"

KeyPair key_pair_generate(void);
KeyPair key_pair_from_secret(const CurveKey *secret);

// A client's connection. It never reconnects: after any error, close it and open another, since
// libzmq retries some failures without a pause and others never. For one thread at a time.
typedef struct Link Link;

#define HEAD_START_BRIEF_NS (250 * NS_PER_MS)

// Returns once an aggregator has accepted the key, or fails within a few seconds and says why.
// They are tried in order, each as soon as the one before has failed or has had its head start.
// Those that are in `failures` are passed over, and those that fail now are added.
Link *link_open_any(const KeyFile *key, int64_t head_start_ns, Failures *failures, GError **error);
Link *link_open(const KeyFile *key, GError **error); // the same, with brief head starts
void link_close(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)

// Whom it reaches: the place in the key's list, and HOST:PORT.
size_t link_index(const Link *link);
const char *link_address(const Link *link);

bool link_send(Link *link, Pfleet__Envelope *envelope, GError **error);

// Waits for the next envelope. Succeeds with *envelope NULL at the monotonic deadline, or when
// `wake_fd` (-1 for none) is readable.
bool link_receive(Link *link, int wake_fd, int64_t deadline_ns, Arena *arena,
                  Pfleet__Envelope **envelope, GError **error);

// The server's socket. For one thread.
typedef struct Listener Listener;

// Whether a key may connect. It is asked once for each connection.
typedef bool (*KeyCheck)(void *context, const CurveKey *key, const char *peer_address);

// A connection, and the key that it proved. No padding, so it can be compared as bytes.
typedef struct {
    CurveKey key;
    uint8_t route_size;
    uint8_t route[255];
} Peer;

typedef struct {
    Peer peer;
    Pfleet__Envelope *envelope;
} Request;

// Port 0 in `address` is replaced by the one that the kernel chose.
Listener *listener_open(Address *address, const KeyPair *keys, KeyCheck check, void *context,
                        GError **error);
void listener_close(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_close)

// Sleeps until a request may be waiting, one of two descriptors is readable, or the deadline.
void listener_wait(Listener *listener, const int fds[2], int64_t deadline_ns);

// Takes the next well-formed request, if one is waiting. Others are refused on the spot.
bool listener_receive(Listener *listener, Arena *arena, Request *request);

// Never blocks. An answer to a peer that is gone or not reading is dropped: clients time out.
// False if the connection is known to be gone.
bool listener_send(Listener *listener, const Peer *peer, Pfleet__Envelope *envelope);
void listener_refuse(Listener *listener, const Peer *peer, uint64_t request_id,
                     const GError *error);
