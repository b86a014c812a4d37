// What an agent says to an aggregator over one connection: hellos, batches, and reports about
// captures. uplink.c decides when to connect and to whom. For the uplink's thread only.
#pragma once

#include "agent/uplink/spool_reader.h"
#include "agent/uplink/uplink.h"
#include "transport/transport.h"

// The owner sets the first five members, and zeroes the rest. One session serves connection after
// connection.
typedef struct {
    Uplink *uplink;                        // to pass to the capture handler
    const CaptureHandler *capture_handler; // may be NULL
    SpoolReader reader;
    int wake_fd;             // an eventfd that interrupts any wait
    _Atomic int64_t stop_ns; // monotonic; no answer is awaited past it

    Link *link;
    bool was_refused;          // a batch was, on this connection
    int64_t leased_until_ns;   // until then a capture may depend on the connection
    int64_t sent_ns;           // an uptime; every unanswered request was sent after it
    int64_t greeted_ns;        // the uptime of the last hello
    int64_t greeted_offset_ns; // how far this clock was then known to be from the aggregator's
} UplinkSession;

// Says hello on a new connection, which is borrowed for the calls below. When any of them fails,
// the connection is of no more use.
bool uplink_session_begin(UplinkSession *session, Link *link, GError **error);

// Sends these batches of the spool and waits for their answers. Those that are acked are removed
// from the spool, and those that can never be stored are set aside.
bool uplink_session_send(UplinkSession *session, const uint64_t *numbers, size_t count,
                         GError **error);

// Waits until it has answered one message about a capture, is woken, or reaches the deadline.
bool uplink_session_listen(UplinkSession *session, int64_t deadline_ns, GError **error);

// Resets `wake_fd`, and returns whether it had been signalled.
bool uplink_session_clear_wake(const UplinkSession *session);

// Whether an operator has lately asked about a capture, and so is waiting for this agent.
bool uplink_session_is_in_capture(const UplinkSession *session);
