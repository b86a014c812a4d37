// What became of a capture on each host, with hosts that fared alike on one line.
#pragma once

#include "model/message.h"

// Prints to stderr. `end` has all aggregators' outcomes, and `is_partial` if one gave none. `known`
// is the store's list of the hosts that match, and those of them that were not asked count as
// silent. Fails if no host delivered: with ERROR_USAGE if one found fault with a
// flag.
bool capture_summary_print(const Pfleet__CaptureProgress *end, const Pfleet__Reply *known,
                           bool is_partial, GError **error);
