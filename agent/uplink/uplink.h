// The thread that sends the spool's batches to an aggregator. It logs failures, and retries for
// ever.
#pragma once

#include "agent/uplink/spool.h"
#include "transport/key_file.h"

typedef struct Uplink Uplink;

// How an agent takes part in captures.
typedef struct {
    char *const *labels; // "KEY=VALUE", up to a NULL; captures select hosts by these

    // These run on the uplink's thread, and must not wait. The reports live in `arena`.
    Pfleet__CaptureReport *(*answer)(void *context, Uplink *uplink, const Pfleet__Envelope *message,
                                     Arena *arena);
    GPtrArray *(*report_recent)(void *context, Arena *arena);
    void *context;
} CaptureHandler;

// A new batch is sent after a random pause of up to `jitter_ns`, since every host makes its batches
// at the same moment. The arguments must outlive the uplink; `capture_handler` may be NULL.
Uplink *uplink_start(Spool *spool, const KeyFile *key, const char *host, int64_t jitter_ns,
                     const CaptureHandler *capture_handler);

// Tells it that the spool has a new batch. Thread-safe.
void uplink_wake(Uplink *uplink);

// The same for a batch that someone is waiting for, which is sent without the pause.
void uplink_hurry(Uplink *uplink);

// Sends what it can within a few seconds, then stops. The rest stays in the spool.
void uplink_stop(Uplink *uplink);
