// What became of a capture on each host, with hosts that fared alike on one line.
#pragma once

#include "proto/message.h"

// Prints to stderr. `known` is the store's list of the hosts that match, and those of them that
// were not asked count as silent. Fails if no host delivered.
bool capture_summarize(const Pfleet__CaptureProgress *end, const Pfleet__Reply *known,
                       GError **error);
