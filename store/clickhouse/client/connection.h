// Sends one statement at a time to a ClickHouse server over HTTP, through libcurl, and turns the
// ways in which that can fail into advice.
#pragma once

#include "store/clickhouse/client/options.h"

typedef struct ClusterConnection ClusterConnection;

ClusterConnection *connection_new(const ClickHouseOptions *options);
void connection_free(ClusterConnection *connection);

typedef struct {
    const char *url;
    const char *database; // these three may be NULL
    const char *session;
    const char *insert;    // the statement, if the body is its rows
    bool has_async_insert; // the server knows that setting, so it can be turned off
    const GString *body;
    bool is_repeatable; // running it twice does no harm
    int64_t timeout_ns;

    // Called about once a second. If it fails, the server is told to stop.
    bool (*check_wanted)(const void *context, GError **error);
    const void *context;
} ClusterRequest;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_REFUSED,   // the server says that it has failed
    OUTCOME_UNKNOWN,   // it may have run, or be running
    OUTCOME_UNREACHED, // it was not sent
} RequestOutcome;

// Every outcome but OUTCOME_DONE sets the error: ERROR_USAGE if our settings are at fault, and
// otherwise ERROR_FAILED.
RequestOutcome connection_send(ClusterConnection *connection, const ClusterRequest *request,
                               GString *answer, GError **error);
