// What this host's owner lets a capture do. The refusals say which limit it is, and what to do.
#pragma once

#include "collect/options.h"
#include "model/message.h"

typedef enum {
    ALLOW_NONE,
    ALLOW_SAMPLING, // hardware and software events
    ALLOW_TRACING,  // also tracepoints, probes and histograms
} CaptureLevel;

typedef struct {
    CaptureLevel level;
    uint64_t frequency_max;
    int64_t duration_max_ns;
    uint64_t stack_size_max;
} CapturePolicy;

CapturePolicy capture_policy_new(void);
OptionGroup capture_policy_options(CapturePolicy *policy);

// Checks what it can before the flags are parsed, because parsing a probe opens the file it names.
bool capture_policy_check_request(const CapturePolicy *policy,
                                  const Pfleet__CaptureRequest *request, GError **error);

// Checks the rest, on the completed options.
bool capture_policy_check_options(const CapturePolicy *policy, const CollectorOptions *options,
                                  GError **error);

// Fails unless the policy allows tracing. `what` is the thing that needs it.
bool capture_policy_check_tracing(const CapturePolicy *policy, const char *what, GError **error);
