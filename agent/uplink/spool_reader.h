// Reads spooled batches for sending, and corrects their times if this host's clock is wrong. For
// the uplink's thread only.
#pragma once

#include "agent/uplink/spool.h"
#include "agent/uplink/wall_clock.h"

typedef struct {
    Spool *spool;
    const char *host; // the agent's present name
    WallClock server_clock;
    int64_t agreed_ns;         // this clock's booted_ns when an ack last agreed with it
    int64_t agreed_earlier_ns; // the value before that, if the clock was set in between
    bool is_correcting;        // so that a wrong clock is logged once
} SpoolReader;

// Takes the time in an ack that has just arrived. `sent_ns` is the uptime when its request was
// sent.
void spool_reader_learn_time(SpoolReader *reader, int64_t server_time_ns, int64_t sent_ns);

// How far this host's clock is ahead of the aggregator's, by the last ack.
int64_t spool_reader_clock_offset_ns(const SpoolReader *reader);

// The bytes to send for a batch. They are its file's, unless the batch has to be moved to the
// aggregator's time.
GBytes *spool_reader_frame(SpoolReader *reader, uint64_t number, GError **error);

// Whether a refusal means that no aggregator will ever take the batch.
bool spool_reader_is_refused_for_good(const SpoolReader *reader, uint64_t number,
                                      const GError *refusal);
