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

// The starts of the level's windows that matter: those for which no finer level is left.
TimeRange stored_batches_starts(const StoredBatches *stored_batches, Level level,
                                const ExpiryCutoffs *cutoffs);

typedef struct {
    const char *host;
    int64_t start_ns;
    int64_t last_end_ns;
    int64_t duration_ns;
    int64_t interval_ns;
    const GArray *ranges; // of TimeRange: the times at which its host reported
    bool is_rolled_up;    // here, or in the database that it was imported from
    bool lacks_id;        // format 1 of a file did not keep the ids of batches
    uint64_t samples;     // needed only if it lacks its id
} StoredWindow;

// Notes what a window covers. A host that the check does not name is passed over.
void stored_batches_add_window(StoredBatches *stored_batches, const StoredWindow *window);

// Notes that the store has the receipt of the check's batch with this index.
void stored_batches_add_receipt(StoredBatches *stored_batches, size_t index);

// An engine's part of store_check_import().
typedef bool StoredBatchesFinder(Store *store, const Pfleet__ImportCheck *check,
                                 StoredBatches *stored_batches, GError **error);
