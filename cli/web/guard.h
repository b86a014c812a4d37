// Who may ask: only under a name of ours, never from another site's page, and with the token.
#pragma once

#include "cli/web/http.h"

typedef struct {
    GPtrArray *names; // that Host may give, besides localhost and any IP address
    char *token;      // NULL if none is needed
} Guard;

// Reads a token, and fails if it is too weak or would not survive a URL or a cookie.
char *guard_read_token(const char *path, GError **error);

// If this is false, `response` is set: a refusal, or the redirect that turns ?token= into a cookie.
bool guard_admits(const Guard *guard, Request *request, const char *path, Response *response);
