// Captures under way: passes an operator's request and leases on to the agents, and keeps what they
// report. All of it is in memory, and lasts while the operator polls. For the listener's thread.
#pragma once

#include "aggregator/capture/registry.h"

typedef struct Relay Relay;

Relay *relay_new(Registry *registry);
void relay_free(Relay *relay);

// On success these two have answered the pending request. A lease reaches only a capture that was
// started on the same connection.
bool relay_start(Relay *relay, const PendingRequest *pending, const Grant *grant,
                 Pfleet__CaptureRequest *request, GError **error);
bool relay_lease(Relay *relay, const PendingRequest *pending, const Pfleet__CaptureLease *lease,
                 GError **error);

// An agent that another aggregator has asked joins by its report, if it matches. Any other report
// from one that was not asked, or on a capture that is over, is passed over.
void relay_report(Relay *relay, const CurveKey *key, const Pfleet__CaptureReport *report);

// Forgets the captures whose operator has vanished.
void relay_expire(Relay *relay);
