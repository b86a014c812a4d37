// Decides which of another database's batches an import may add. Their ids tell that as long as
// both sides have them. Once one side has rolled them up, only the host and the time are left.
//
// Data of one host at one time is taken to be the same if both sides are an agent's, since a host
// has one agent. Recordings and profiles may well run side by side, so those are the same only if
// one side is rolled up.
#pragma once

#include "store/levels.h"
#include "store/store.h"
#include "store/time_ranges.h"

enum {
    IMPORT_CHECK_BATCHES_MAX = 5000
};

// What a store has of the hosts that an ImportCheck names. An engine fills it in.
typedef struct StoredBatches StoredBatches;

typedef enum {
    DATA_OF_AGENT,
    DATA_TIMED,
    DATA_UNTIMED,
    DATA_KIND_COUNT,
} DataKind;

static inline DataKind data_kind(int64_t interval_ns, int64_t duration_ns)
{
    return interval_ns > 0 ? DATA_OF_AGENT : duration_ns > 0 ? DATA_TIMED : DATA_UNTIMED;
}

// The starts of the level's windows that matter: those for which no finer level is left.
TimeRange stored_batches_starts(const StoredBatches *stored_batches, Level level,
                                const ExpiryCutoffs *cutoffs);

// Notes a time at which a window has data. A host that the check does not name is passed over.
void stored_batches_add(StoredBatches *stored_batches, const char *host, DataKind kind,
                        bool is_rolled_up, TimeRange range);

// Notes a batch of a recording or a profile that format 1 stored, and so without its id. A batch of
// the check with the same host, times and number of samples is taken to be a copy, and overlaps.
void stored_batches_add_without_id(StoredBatches *stored_batches,
                                   const Pfleet__BatchOutline *stored);

// Notes that the store has the receipt of the check's batch with this index.
void stored_batches_add_receipt(StoredBatches *stored_batches, size_t index);

// An engine's part of store_check_import().
typedef bool StoredBatchesFinder(Store *store, const Pfleet__ImportCheck *check,
                                 StoredBatches *stored_batches, GError **error);
