// What the CLI, the aggregator and the agent must agree on about a request for a capture.
#pragma once

#include "model/message.h"

// An agent stops collecting when it has heard nothing of the operator for this long.
#define CAPTURE_LEASE_NS (5 * NS_PER_SECOND)

// Whether a flag of `pfleet record`, by its long name, may travel in a request.
bool capture_flag_is_allowed(const char *name);

// Checks the name, the length, the selectors' keys and the size. The flags are the agents' to
// judge.
bool capture_request_check(const Pfleet__CaptureRequest *request, GError **error);

// For the logs: "the key 'ada' asks for the capture slow: --host 'web*' --for 10s --freq '99'".
char *capture_request_describe(const Pfleet__CaptureRequest *request);
