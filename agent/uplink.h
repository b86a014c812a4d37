// The thread that carries the spool to the aggregator, and keeps trying. It logs what goes wrong.
#pragma once

#include "agent/spool.h"
#include "proto/key_file.h"

typedef struct Uplink Uplink;

// A new batch is sent after a random pause of up to `jitter_ns`, since every host makes its batches
// at the same moment. The arguments must outlive the uplink.
Uplink *uplink_start(Spool *spool, const KeyFile *key, const char *host, int64_t jitter_ns);

// Tells it that the spool has a new batch. Thread-safe.
void uplink_wake(Uplink *uplink);

// Sends what it can within a few seconds, then stops. The rest stays in the spool.
void uplink_stop(Uplink *uplink);
