// The thread that writes to the store, so that a slow disk holds up nothing but acks. It decides
// what shares a transaction, and when to commit. Any thread may submit.
#pragma once

#include "aggregator/ingest/fair_queue.h"
#include "store/store.h"

typedef struct WriterThread WriterThread;

// One change to the store. The writer borrows it until it calls `finish`, which it always does.
typedef struct Write Write;
struct Write {
    // Makes the change. If it fails with ERROR_INVALID or ERROR_DENIED, it must have changed
    // nothing.
    bool (*run)(Write *write, Store *store, GError **error);

    // Is called on the writer's thread, after the commit or after a failure. The submitter frees
    // `failure`.
    void (*finish)(Write *write);
    GError *failure;

    // The sender cannot send more until it has an answer, so the commit waits for no other writes.
    bool is_urgent;

    SenderId sender; // senders take turns
};

// Takes over the handle.
WriterThread *writer_open(Store *store);

// Fails the writes that have not begun.
void writer_close(WriterThread *writer);

// The write shares a transaction with those that arrive at about the same time. They all fail if
// the transaction does.
void writer_submit(WriterThread *writer, Write *write);

// The write has a transaction to itself, ahead of the shared ones that wait.
void writer_submit_exclusive(WriterThread *writer, Write *write);
