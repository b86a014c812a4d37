// Who may ask: only under a name of ours, never from another site's page, and with the token.
//
// The token comes only in a header. A cookie would not do: a browser sends it to
// every port of the host, and so to any server that another user runs there.
#pragma once

#include "http/http.h"

typedef struct {
    GPtrArray *names; // that Host may give, besides localhost and any IP address
    char *token;
} Guard;

// A random token.
char *guard_make_token(GError **error);

// Reads a token, and fails if it is too weak or would not survive a URL.
char *guard_read_token(const char *path, GError **error);

// Checks the Host header and the site that asks. If this is false, `response` is the refusal.
bool guard_admits(const Guard *guard, Request *request, Response *response);

bool guard_has_token(const Guard *guard, Request *request);
