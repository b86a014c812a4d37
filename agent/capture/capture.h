// One capture on this host: a thread with a collector of its own, whose batches go to the spool.
// The calls are for one thread at a time.
#pragma once

#include "agent/capture/capture_policy.h"
#include "agent/uplink/uplink.h"

typedef struct AgentCapture AgentCapture;

// What a capture needs of the agent. All of it must outlive the capture's thread.
typedef struct {
    const CapturePolicy *policy;
    const CollectorOptions *own;
    Spool *spool;
    Uplink *uplink;
} CaptureContext;

// Takes ownership of the arena, which holds the checked request. If `refusal` is not NULL, nothing
// is started and the capture only reports it. Any failure is logged, and appears in
// capture_report().
AgentCapture *capture_start(const CaptureContext *agent, Arena *arena,
                            const Pfleet__CaptureRequest *request, const GError *refusal);

// Waits for its thread to end.
void capture_free(AgentCapture *capture);

uint64_t capture_id(const AgentCapture *capture);
bool capture_is_running(const AgentCapture *capture);

// A capture stops by itself unless it is renewed within CAPTURE_LEASE_NS. Neither call waits.
void capture_renew(AgentCapture *capture);
void capture_stop(AgentCapture *capture);

Pfleet__CaptureReport *capture_report(const AgentCapture *capture, Arena *arena);
