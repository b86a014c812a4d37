// Starts the captures that operators ask this agent for, and reports on the recent ones.
// Thread-safe.
#pragma once

#include "agent/capture/capture.h"

typedef struct Captures Captures;

// The arguments must outlive it.
Captures *captures_new(const CapturePolicy *policy, const CollectorOptions *own, Spool *spool);
void captures_free(Captures *captures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Captures, captures_free)

// For uplink_start().
const CaptureHandler *captures_handler(const Captures *captures);

// Ends the running captures, waits until their batches are in the spool, and starts no more.
void captures_stop(Captures *captures);
