// Forwards an operator's capture request to the agents, and collects their reports. The operator
// keeps a capture alive by renewing its lease. All state is in memory. For the listener's thread.
#pragma once

#include "aggregator/capture/agent_registry.h"

typedef struct CaptureRelay CaptureRelay;

CaptureRelay *capture_relay_new(AgentRegistry *registry);
void capture_relay_free(CaptureRelay *relay);

// If these succeed, they have answered the request. A lease applies only to a capture that was
// started on the same connection.
bool capture_relay_start(CaptureRelay *relay, const PendingRequest *pending, const Grant *grant,
                         Pfleet__CaptureRequest *request, GError **error);
bool capture_relay_lease(CaptureRelay *relay, const PendingRequest *pending,
                         const Pfleet__CaptureLease *lease, GError **error);

// Records an agent's report. An agent that was asked by another aggregator joins the capture if it
// matches the request. Reports of other agents, and of captures that have ended, are ignored.
void capture_relay_report(CaptureRelay *relay, const CurveKey *key,
                          const Pfleet__CaptureReport *report);

// Forgets the captures whose operator has vanished.
void capture_relay_expire(CaptureRelay *relay);
