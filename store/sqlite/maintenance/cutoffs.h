// Finds a file's oldest data for store/maintenance/expiry.h, and stores the cutoffs that it
// decides.
#pragma once

#include "store/maintenance/expiry.h"
#include "store/sqlite/sql.h"

ExpiryInput cutoffs_input(Sql *sql, const Retention *retention, int64_t now_ns);

// From now on queries ignore what is before the cutoff, and sweeps remove it. Receipts need no
// sweep: up to `receipts_max` of them are removed at once.
void cutoffs_raise(Sql *sql, Expiry expiry, int64_t receipts_max);
