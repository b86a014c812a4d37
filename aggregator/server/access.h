// Decides what each key may do. It reads the keyring again whenever that changes. The functions are
// for the listener's thread, unless they say otherwise.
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

// Both return the key's grant, which is valid until the next call, or fail with ERROR_DENIED. The
// second also requires a role that allows the action. A key that was just added is found at once,
// and one that was revoked is refused within a second.
const Grant *access_find(Access *access, const CurveKey *key, GError **error);
const Grant *access_check(Access *access, const CurveKey *key, Action action, GError **error);

// Checks that the grant's --hosts lets it report as this host, and that it has not used too many
// names. Any thread may call this.
bool access_check_host(Access *access, const Grant *grant, const char *host, GError **error);
