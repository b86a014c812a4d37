// The refusal of a batch that would be acked, and then never be in an answer.
#pragma once

#include "base/clock.h"
#include "base/error.h"

static inline bool fail_as_expired(int64_t start_ns, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the batch is of %s, too long ago to be kept\n"
                "hint: the aggregator's --retain and --max-size set how far back its data goes",
                moment_format(start_ns).text);
}
