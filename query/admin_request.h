// A Retire, a Delete, an AddSymbols or an ImportCheck: the same for a file and for an aggregator.
#pragma once

#include "store/store.h"
#include "transport/keyring.h"

typedef struct Order Order;

// Copies both. `grant` limits the order to its hosts; it is NULL for the owner of a file.
Order *order_new(const Pfleet__Envelope *request, const Grant *grant, GError **error);
void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

// Replaces this machine's time, from which supplied symbols age.
void order_set_time(Order *order, int64_t now_ns);

// Whether it needs a handle that writes, and a commit.
bool order_writes(const Order *order);

bool order_run(Order *order, Store *store, GError **error);

// These two are for an order that has run. The answer lasts as long as the order.
Pfleet__Envelope *order_answer(const Order *order);
void order_log(const Order *order); // which key changed what, if anything changed
