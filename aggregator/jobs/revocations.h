// Keeps the revoked keys both in the store and in the keyring, so that restoring an older copy of
// either one lets no revoked key back in. The functions are for the listener's thread.
#pragma once

#include "aggregator/ingest/writer.h"
#include "transport/key_file.h"

typedef struct Revocations Revocations;

// Waits a few seconds at most for the store's list.
Revocations *revocations_new(const char *state, WriterThread *writer);

// Call it after the writer is closed.
void revocations_free(Revocations *revocations);

// Copies new revocations to the store, in the background. Call it a few times a second.
void revocations_update(Revocations *revocations);

// The same, but it waits a few seconds at most until they are stored. For just before an exit.
void revocations_flush(Revocations *revocations);

bool revocations_contain(const Revocations *revocations, const CurveKey *key);

// Fails with ERROR_FAILED, and the store's reason, until the store's list has been read once.
bool revocations_check_loaded(const Revocations *revocations, GError **error);
