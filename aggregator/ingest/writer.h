// The thread that writes to the store, so that a slow disk holds up nothing but acks. It decides
// what shares a transaction, and when to commit. Any thread may submit.
#pragma once

#include "aggregator/ingest/fair_queue.h"
#include "store/store.h"

typedef struct Writer Writer;

// Something to write. It is borrowed until `finish` is called, as it always is.
typedef struct Write Write;
struct Write {
    // Failing with ERROR_INVALID or ERROR_DENIED means that it has changed nothing.
    bool (*run)(Write *write, Store *store, GError **error);

    // On the writer's thread, after the commit or with the failure set, which it then owns.
    void (*finish)(Write *write);
    GError *failure;

    // Its sender may send no more until it is answered, so the commit does not wait for company.
    bool is_pressing;

    SenderId sender; // senders take turns
};

// Takes over the handle.
Writer *writer_open(Store *store);

// Fails the writes that have not begun.
void writer_close(Writer *writer);

// The write shares a transaction, and so its fate, with those that come at about the same time.
void writer_submit(Writer *writer, Write *write);

// The write has a transaction to itself, ahead of the shared ones that wait.
void writer_submit_alone(Writer *writer, Write *write);
