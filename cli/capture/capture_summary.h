// Prints the outcome of a capture on each host. Hosts with the same outcome share a line.
#pragma once

#include "model/message.h"

// Prints to stderr. `end` has all aggregators' outcomes, and `is_partial` says that some aggregator
// gave none. `known` is the store's list of the matching hosts; those that were not asked count as
// silent. Fails if no host delivered, with ERROR_USAGE if a host rejected a flag.
bool capture_summary_print(const Pfleet__CaptureProgress *end, const Pfleet__Reply *known,
                           bool is_partial, GError **error);
