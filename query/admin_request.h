// Runs a Retire, a Delete, an AddSymbols or an ImportCheck on a file or an aggregator's store.
#pragma once

#include "store/store.h"
#include "transport/keyring.h"

typedef struct AdminRequest AdminRequest;

// Copies its arguments. `grant` limits the request to some hosts; it is NULL for a file's owner.
AdminRequest *admin_request_new(const Pfleet__Envelope *request, const Grant *grant,
                                GError **error);
void admin_request_free(AdminRequest *admin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AdminRequest, admin_request_free)

// Sets the time from which uploaded symbols age. The default is this machine's clock.
void admin_request_set_time(AdminRequest *admin, int64_t now_ns);

// Whether it needs a handle that writes, and a commit.
bool admin_request_writes(const AdminRequest *admin);

bool admin_request_run(AdminRequest *admin, Store *store, GError **error);

// Call these two only after the request has run. The response lasts as long as the request.
Pfleet__Envelope *admin_request_answer(const AdminRequest *admin);
void admin_request_log(const AdminRequest *admin); // which key changed what, if anything changed
