// Who may use the server. A request must name this server in its Host header, must not come from
// another site's page, and needs the token to get any data.
//
// The token is accepted only in a header. A cookie would not be safe: a browser sends it to every
// port of the host, and so to any server that another user runs there.
#pragma once

#include "http/http.h"

typedef struct {
    GPtrArray *names; // that the Host header may give, besides localhost and any IP address
    char *token;
} AccessPolicy;

// A random token.
char *access_make_token(GError **error);

// Reads a token, and fails if it is too weak or would not survive a URL.
char *access_read_token(const char *path, GError **error);

// Checks the Host header and the site that sent the request. On false, `response` is the refusal.
bool access_check_origin(const AccessPolicy *policy, HttpRequest *request, HttpResponse *response);

bool access_has_token(const AccessPolicy *policy, HttpRequest *request);
