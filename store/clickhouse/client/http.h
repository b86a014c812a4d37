// One statement to one ClickHouse server, through libcurl.
#pragma once

#include "store/clickhouse/client/options.h"

typedef struct Http Http;

Http *http_new(const ClickHouseOptions *options);
void http_free(Http *http);

typedef struct {
    const char *url;
    const char *database; // these three may be NULL
    const char *session;
    const char *insert;    // the statement, if the body is its rows
    bool has_async_insert; // the server knows that setting, so it can be turned off
    const GString *body;
    bool is_repeatable;
    int64_t patience_ns;

    // Called about once a second. If it fails, the server is told to stop.
    bool (*check_wanted)(const void *context, GError **error);
    const void *context;
} Request;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_REFUSED,   // the server says that it has failed
    OUTCOME_UNKNOWN,   // it may have run, or be running
    OUTCOME_UNREACHED, // it was not sent
} Outcome;

// All but the first set the error: ERROR_USAGE if the settings are at fault, else ERROR_FAILED.
Outcome http_send(Http *http, const Request *request, GString *answer, GError **error);
