// What the uplink needs to know of a spooled batch's content. For its thread.
#pragma once

#include "agent/uplink/spool.h"
#include "agent/uplink/wall_clock.h"

typedef struct {
    Spool *spool;
    const char *host; // the agent's present name
    WallClock server_clock;
    int64_t agreed_ns;         // this clock's moment of booting when an ack last agreed with it
    int64_t agreed_earlier_ns; // and the one before, if the clock has been set between the two
    bool is_correcting;        // so that a wrong clock is logged once
} SpoolReader;

// Takes note of the time in an ack that has just come, for a request sent at an uptime.
void spool_reader_learn_time(SpoolReader *reader, int64_t server_time_ns, int64_t sent_ns);

// How far this host's clock is ahead of the aggregator's, by the last ack.
int64_t spool_reader_clock_offset_ns(const SpoolReader *reader);

// What to send for a batch: its file, moved to the aggregator's time if that is far from ours.
GBytes *spool_reader_frame(SpoolReader *reader, uint64_t number, GError **error);

// Whether a refusal means that no aggregator will ever take the batch.
bool spool_reader_is_refused_for_good(const SpoolReader *reader, uint64_t number,
                                      const GError *refusal);
