// One HTTP request and its response, over libmicrohttpd.
#pragma once

#include <glib.h>
#include <microhttpd.h>
#include <stdbool.h>

#include "formats/json/json.h"

#define HTTP_TYPE_JSON "application/json"

typedef struct MHD_Connection HttpRequest;

// One NAME=VALUE of the query string, decoded.
typedef struct {
    const char *name;
    const char *value; // "" if there is none
} HttpParameter;

// An array of HttpParameter, in order, whose text lasts as long as the request. Fails with
// ERROR_USAGE if there are too many, or if one holds a NUL.
GArray *http_request_parameters(HttpRequest *request, GError **error);

const char *http_request_header(HttpRequest *request, const char *name); // NULL if it is absent
int http_request_socket(HttpRequest *request);

// A response that has yet to be sent. It owns `body`.
typedef struct {
    unsigned status;
    const char *type;
    GBytes *body;
    const char *header_name; // of one more header, or NULL
    const char *header_value;
} HttpResponse;

// These two take the reference that they are given.
HttpResponse http_response_ok(const char *type, GBytes *body);
HttpResponse http_response_json(json_t *value);

// {"error": ..., "hint": ...}, from a message in the form of an error's.
HttpResponse http_response_error(unsigned status, const char *format, ...) G_GNUC_PRINTF(2, 3);

// The same from an error. The status is 400 for wrong usage, 404 for no data, and otherwise 502.
HttpResponse http_response_from_error(const GError *error);

// Adds the headers that every response has, queues the response, and releases its body.
enum MHD_Result http_response_send(HttpRequest *request, HttpResponse response);
