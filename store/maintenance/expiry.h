// Decides what expires and when, and which batches are too old to be stored. An engine only finds
// its old data, stores the cutoffs that are decided here, and removes the rows behind them.
#pragma once

#include "store/levels.h"
#include "store/store.h"

// A cutoff that is to be raised. `cutoff_ns` is 0 if there is nothing to expire.
typedef struct {
    int kind; // an ExpiryKind
    int64_t cutoff_ns;
} Expiry;

// Whether it leaves the summaries and the days alone, which are given up last.
static inline bool expiry_loses_only_detail(Expiry expiry)
{
    return expiry.cutoff_ns != 0 && expiry.kind != TIER_SUMMARY && expiry.kind != TIER_YEAR;
}

typedef struct {
    const Retention *retention;
    int64_t now_ns;

    // Returns the start of some data of that kind from before the moment, or END_OF_TIME_NS if
    // there is none. The cutoff moves just past it, so an engine that gives its oldest data expires
    // in small steps, and one that gives its newest in a single step.
    int64_t (*find_data)(const void *context, int kind, int64_t before_ns);
    const void *context;
} ExpiryInput;

// What has outlived the retention. A cutoff moves only to pass data that is there. So a young
// store never says that something has expired, and a wrong clock cannot hide the data of the
// future.
Expiry expiry_by_age(const ExpiryInput *input, int kind);

// What a store that is short of space should give up next. Batch ids go first if they take much.
Expiry expiry_for_space(const ExpiryInput *input, bool has_many_receipts);

// Each tier has a reserve, the newest sixteenth of its life, which expiry_for_space() gives up only
// when nothing else is left. This tells whether it has come to that.
bool expiry_is_down_to_reserve(const ExpiryInput *input);

// The log message for what expiry_for_space() has chosen.
char *expiry_describe(Expiry expiry, int64_t size_max);

// Fails with ERROR_INVALID if the batch could be in no answer, or could be a repeat of one whose id
// has been forgotten.
bool expiry_check_batch(const ExpiryCutoffs *cutoffs, const Pfleet__Batch *batch, GError **error);

// Fails likewise if a batch with this start would expire as soon as it was stored.
bool expiry_check_start(const Retention *retention, int64_t now_ns, bool is_capture,
                        int64_t start_ns, GError **error);
