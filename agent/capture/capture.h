// One capture on this host: a thread with a collector of its own, whose batches go to the spool.
// The calls are for one thread at a time.
#pragma once

#include "agent/capture/capture_policy.h"
#include "agent/uplink/uplink.h"

typedef struct Capture Capture;

// What a capture needs of the agent. All of it must outlive the capture's thread.
typedef struct {
    const CapturePolicy *policy;
    const CollectorOptions *own;
    Spool *spool;
    Uplink *uplink;
} CaptureContext;

// Takes the arena, in which the checked request lives. With a `refusal` nothing is started.
// Whatever goes wrong is logged, and told by capture_report().
Capture *capture_start(const CaptureContext *agent, Arena *arena,
                       const Pfleet__CaptureRequest *request, const GError *refusal);

// Waits for its thread to end.
void capture_free(Capture *capture);

uint64_t capture_id(const Capture *capture);
bool capture_is_running(const Capture *capture);

// A capture stops by itself unless it is renewed within CAPTURE_LEASE_NS. Neither call waits.
void capture_renew(Capture *capture);
void capture_stop(Capture *capture);

Pfleet__CaptureReport *capture_report(const Capture *capture, Arena *arena);
