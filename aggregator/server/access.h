// Who may do what: the keyring, kept fresh while the aggregator runs.
#pragma once

#include "transport/keyring.h"

typedef struct Access Access;

typedef enum {
    ACTION_REPORT,
    ACTION_QUERY,
    ACTION_RETIRE,
    ACTION_DELETE,
    ACTION_ADD_SYMBOLS,
    ACTION_CAPTURE,
} Action;

enum {
    HOSTS_PER_KEY_MAX = 100000 // in a day
};

Access *access_new(const char *state);
void access_free(Access *access);

// Sets the error that a revoked key gets, and returns false.
bool access_refuse_revoked(GError **error);

// The key's grant, which lasts until the next call. A key that was just added is found at once,
// and one that was revoked is refused within a second. Both fail with ERROR_DENIED.
const Grant *access_find(Access *access, const CurveKey *key, GError **error);
const Grant *access_check(Access *access, const CurveKey *key, Action action, GError **error);

// Whether the grant's --hosts lets it report as this host, and it has not used too many names.
// This one is for any thread.
bool access_check_host(Access *access, const Grant *grant, const char *host, GError **error);
