// The refusals of a batch that is too old: to be in any answer, or to be told from a repeat.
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

static inline bool fail_as_possible_repeat(int64_t start_ns, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the batch is of %s, too long ago to tell whether it is stored already\n"
                "hint: batches are remembered for 30 days, or as long as --retain summary says, "
                "unless --max-size is tight",
                moment_format(start_ns).text);
}
