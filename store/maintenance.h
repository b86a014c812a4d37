// Keeps a fleet's store quick and within its limits: roll-ups and expiry, a chore at a time.
//
// The long part of a chore only reads, so it can have a thread and a handle of its own while the
// writer goes on. Answers are right whichever chores have been done, so one may be dropped at will.
#pragma once

#include "store/retention.h"
#include "store/store.h"

typedef struct Chore Chore;

void chore_free(Chore *chore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chore, chore_free)

// Works out the most pressing chore; *chore is NULL if there is none for now. Call it again only
// when that one has been committed or dropped. store_cancel() cuts it short.
bool store_prepare_chore(Store *store, const Retention *retention, int64_t now_ns, Chore **chore,
                         GError **error);

// A short write.
bool store_apply_chore(Store *store, const Chore *chore, GError **error);

// What an operator should read in the log once the chore is committed, or NULL.
const char *chore_news(const Chore *chore);

// From now on, store_add() on this handle of a file refuses what would take it past `size_max`.
void store_set_retention(Store *store, const Retention *retention);
