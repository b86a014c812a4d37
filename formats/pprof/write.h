// Writes the tree of a reply's first profile as a gzipped pprof profile.
#pragma once

#include "model/message.h"

// Fails if the total weight needs more than the 63 bits that pprof has.
bool pprof_check_fits(const Pfleet__Reply *reply, GError **error);

// The tree's keys become labels, but for srcline. The keys exe and build_id also give that
// program's mapping its build id. pprof shows the number of samples first if `prefers_samples`, and
// otherwise their weight.
GBytes *pprof_encode(const Pfleet__Reply *reply, bool prefers_samples);
