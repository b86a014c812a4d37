// One HTTP request and its response, over libmicrohttpd.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <microhttpd.h>
#include <stdbool.h>

#define TYPE_JSON "application/json"

typedef struct MHD_Connection Request;

// One NAME=VALUE of the query string, decoded.
typedef struct {
    const char *name;
    const char *value; // NULL without the "="
} Parameter;

// An array of Parameter, in order, whose text lasts as long as the request. Fails with
// ERROR_USAGE if there are too many, or if one holds a NUL.
GArray *request_parameters(Request *request, GError **error);

const char *request_header(Request *request, const char *name); // NULL if it is absent
int request_socket(Request *request);

// What is to be sent. It owns `body`.
typedef struct {
    unsigned status;
    const char *type;
    GBytes *body;
    const char *header_name; // of one more header, or NULL
    const char *header_value;
} Response;

// These take the reference that they are given.
Response response_ok(const char *type, GBytes *body);
Response response_json(json_t *value);

// {"error": ..., "hint": ...}, from a message in the form of an error's.
Response response_refusal(unsigned status, const char *format, ...) G_GNUC_PRINTF(2, 3);

// The same, with the status 400 for misuse, 404 for no data, and otherwise 502.
Response response_from_error(const GError *error);

// Adds the headers that every response has, and consumes it.
enum MHD_Result response_send(Request *request, Response response);
