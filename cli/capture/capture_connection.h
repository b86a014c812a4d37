// The connection to one aggregator during a capture. Each has its own thread, which sends the
// request and renews the lease, so that one aggregator that hangs cannot make the others' agents
// stop.
#pragma once

#include "model/message.h"
#include "transport/key_file.h"

typedef struct CaptureConnection CaptureConnection;

typedef struct {
    bool is_starting; // it has neither answered nor failed yet
    bool has_failed;
    uint32_t asked;
    uint32_t busy; // these last two as in CaptureProgress
} ConnectionStatus;

// Asks the aggregator at `index` in the key. The request must outlive the connection.
CaptureConnection *capture_connection_start(const KeyFile *key, size_t index,
                                            const Pfleet__CaptureRequest *request);

// If the aggregator is lost, its agents still count as busy for one lease, since they may fail over
// to another.
ConnectionStatus capture_connection_status(CaptureConnection *connection);

// Does not wait. Every connection must be told to FINISH.
void capture_connection_take_step(CaptureConnection *connection, Pfleet__LeaseStep step);

// Waits for the answer to FINISH, which lives in `arena`, and frees the connection.
Pfleet__CaptureProgress *capture_connection_end(CaptureConnection *connection, Arena *arena,
                                                GError **error);
