// A tree of stacks as a gzipped pprof profile.
#pragma once

#include "model/message.h"

// Of the reply's first profile. Keys become labels, except srcline, which is the leaf's line; exe
// and build_id also give that program's mapping its build id. The samples' count is the default
// value if `prefers_samples`, else their weight. Fails if the format's 63 bits are too few.
GBytes *render_pprof(const Pfleet__Reply *reply, bool prefers_samples, GError **error);
