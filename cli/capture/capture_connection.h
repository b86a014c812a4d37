// One aggregator's part in a capture. A thread of its own asks it, and renews the lease, so that an
// aggregator which hangs cannot make the others' agents stop.
#pragma once

#include "model/message.h"
#include "transport/key_file.h"

typedef struct Leg Leg;

typedef struct {
    bool is_starting; // it has neither answered nor failed yet
    bool has_failed;
    uint32_t asked;
    uint32_t busy; // these last two as in CaptureProgress
} LegStatus;

// Asks the aggregator at `index` in the key. The request must outlive the leg.
Leg *leg_start(const KeyFile *key, size_t index, const Pfleet__CaptureRequest *request);

// The agents of an aggregator that is lost stay busy for as long as they may turn up at another.
LegStatus leg_status(Leg *leg);

// Does not wait. Every leg must be told to FINISH.
void leg_take_step(Leg *leg, Pfleet__LeaseStep step);

// Waits for the answer to FINISH, which lives in `arena`, and frees the leg.
Pfleet__CaptureProgress *leg_end(Leg *leg, Arena *arena, GError **error);
