// A Retire, a Delete, an AddSymbols or an ImportCheck: the same for a file and for an aggregator.
#pragma once

#include "store/store.h"
#include "transport/keyring.h"

typedef struct AdminRequest AdminRequest;

// Copies both. `grant` limits the order to its hosts; it is NULL for the owner of a file.
AdminRequest *admin_request_new(const Pfleet__Envelope *request, const Grant *grant,
                                GError **error);
void admin_request_free(AdminRequest *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AdminRequest, admin_request_free)

// Replaces this machine's time, from which supplied symbols age.
void admin_request_set_time(AdminRequest *order, int64_t now_ns);

// Whether it needs a handle that writes, and a commit.
bool admin_request_writes(const AdminRequest *order);

bool admin_request_run(AdminRequest *order, Store *store, GError **error);

// These two are for an order that has run. The answer lasts as long as the order.
Pfleet__Envelope *admin_request_answer(const AdminRequest *order);
void admin_request_log(const AdminRequest *order); // which key changed what, if anything changed
