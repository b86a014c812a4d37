// Keeps one agent key or host from pushing the others' data out of a store that has a size limit.
//
// Such a store makes room by expiring the oldest detail of every host. So this module keeps an
// account of how much of the store each key and each host holds, and makes a sender that holds far
// more than its share wait. docs/operation/overload.md gives the rules. Not thread-safe.
#pragma once

#include "store/retention.h"
#include "store/store.h"

typedef struct FairShare FairShare;

typedef struct {
    uint64_t key_id; // must be the same after a restart
    const char *key_name;
    const char *host;
    bool is_trusted; // it never has to wait, but its data is protected like any other
} BatchSender;

// The accounts are kept in the file `senders` of the state directory. If that is missing or
// damaged, they start empty.
FairShare *fair_share_open(const char *state, const Retention *retention);
void fair_share_close(FairShare *share);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FairShare, fair_share_close)

// As store_add(), for a handle that has had store_set_retention(). It also fails, with
// ERROR_DENIED, if the batch must wait.
bool fair_share_add(FairShare *share, Store *store, BatchSender sender, const Pfleet__Batch *batch,
                    int64_t now_ns, GError **error);
