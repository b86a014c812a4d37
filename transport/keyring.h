// An aggregator's own key pair and the keys that it lets in, as files in its state directory:
//
//   server.key   its secret key
//   address      where it last listened
//   clients/NAME a client's public key, role and hosts
//   clients/.revoked-KEY  an empty file, named for a revoked public key in hexadecimal
//
// `pfleet key` changes them while the aggregator runs. What root creates goes to the directory's
// owner. Aggregators of one fleet share server.key and clients, as copies or through links.
#pragma once

#include "transport/key_file.h"

#define STATE_DIRECTORY_DEFAULT "/var/lib/pfleet"

typedef enum {
    ROLE_AGENT = 1,
    ROLE_READER,
    ROLE_OPERATOR,
} Role;

bool role_parse(const char *text, Role *role, GError **error);
const char *role_name(Role role);

typedef struct {
    char *name;
    CurveKey public_key;
    Role role;
    char *hosts; // a list of globs: the names that it may report as; NULL for any
} Grant;

Grant *grant_copy(const Grant *grant);
void grant_free(Grant *grant);

// The aggregator's key pair, made on first use along with the directory.
bool keyring_server_keys(const char *state, KeyPair *pair, GError **error);

// Where the aggregator last listened, or the default.
Address keyring_address(const char *state);
bool keyring_set_address(const char *state, const Address *address, GError **error);

bool keyring_add(const char *state, const Grant *grant, GError **error);

// Removes a key's file, and marks its public key as revoked, so that no copy of the file lets it in
// again.
bool keyring_revoke(const char *state, const char *name, GError **error);

// Only removes the file, for a key that nobody was given.
bool keyring_remove(const char *state, const char *name, GError **error);

bool keyring_mark_revoked(const char *state, const CurveKey *key, GError **error);

// The marked keys, as an array of CurveKey.
GArray *keyring_list_revoked(const char *state);

// Every Grant that is not marked as revoked, by name. A file that cannot be read lets no one in,
// and is logged. If the cause may pass, as a lack of descriptors does, *is_complete becomes false.
GPtrArray *keyring_list(const char *state, bool *is_complete);

// When a key's file was last added, replaced or removed.
int64_t keyring_changed_ns(const char *state);

// When one was last written to in place, which takes a look at each.
int64_t keyring_edited_ns(const char *state);
