#include "store/clickhouse/client/connection.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#define CONNECT_TIME_MS 3000L
#define KILL_TIME_NS (2 * NS_PER_SECOND)
#define ANSWER_SIZE_MAX GIB

enum {
    CAUSE_LENGTH_MAX = 240
};

// Some of these are the defaults, but the user's profile on the server could change them so that a
// limit or a missing shard shortens an answer instead of failing it.
#define SETTINGS                                                                                   \
    "wait_end_of_query=1&insert_distributed_sync=1&skip_unavailable_shards=0"                      \
    "&timeout_overflow_mode=throw&read_overflow_mode=throw&result_overflow_mode=throw"             \
    "&group_by_overflow_mode=throw&set_overflow_mode=throw&join_overflow_mode=throw"               \
    "&sort_overflow_mode=throw&distinct_overflow_mode=throw&transfer_overflow_mode=throw"          \
    "&join_use_nulls=0&max_ast_elements=1000000&max_expanded_ast_elements=5000000"

struct ClusterConnection {
    CURL *curl;
    struct curl_slist *headers;
    char cause[CURL_ERROR_SIZE];
};

typedef struct {
    const ClusterRequest *request;
    GString *answer;
    GError *abort_reason;
} RequestTransfer;

// The hints for ClickHouse's error codes.
static const struct {
    int codes[6];
    ErrorCode kind;
    const char *hint;
} advice[] = {
    {{192, 193, 194, 195, 516},
     ERROR_USAGE,
     "check the user and the password in --clickhouse-credentials"},
    {{164, 291, 497},
     ERROR_USAGE,
     "the user needs every right to the database, and to change settings"},
    {{170, 701},
     ERROR_USAGE,
     "name a cluster of the servers' remote_servers with --clickhouse-cluster"},
    {{32, 209, 210, 279, 519},
     ERROR_FAILED,
     "a shard is down; no data is lost, so try again when it is back"},
    {{159, 241}, ERROR_FAILED, "ask for less, with --since, --until or --host"},
    {{359}, ERROR_FAILED, "set max_partition_size_to_drop to 0 in the servers' configuration"},
};

bool clickhouse_check_name(const char *name, GError **error)
{
    return g_regex_match_simple("^[A-Za-z0-9_-]{1,64}\\z", name, 0, 0) ||
           fail(error, ERROR_USAGE,
                "'%s' is not a plain name\nhint: use up to 64 letters, digits, '_' and '-'", name);
}

bool clickhouse_check_url(const char *url, GError **error)
{
    if (strpbrk(url, "@?") != NULL) {
        return fail(error, ERROR_USAGE,
                    "a URL may not hold a user, a password or settings, which others could see\n"
                    "hint: put `user = NAME` and `password = TEXT` in a file, and name it with "
                    "--clickhouse-credentials");
    }
    return g_regex_match_simple("^https?://[][A-Za-z0-9._:-]+(/[A-Za-z0-9._~/-]*)?\\z", url,
                                G_REGEX_CASELESS, 0) ||
           fail(error, ERROR_USAGE,
                "'%s' is not an HTTP or HTTPS address\nhint: write http://ch1.example.net:8123",
                url);
}

static size_t receive(char *bytes, size_t size, size_t count, void *data)
{
    RequestTransfer *transfer = data;

    if (transfer->answer->len + count > ANSWER_SIZE_MAX) {
        error_set(&transfer->abort_reason, ERROR_FAILED,
                  "ClickHouse's answer is past the limit of 1G\n"
                  "hint: use fewer keys, or ask for less, with --since, --until or --host");
        return 0;
    }
    g_string_append_len(transfer->answer, bytes, (gssize)count);
    return count;
}

static int monitor(void *data, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                   curl_off_t sent)
{
    RequestTransfer *transfer = data;
    const ClusterRequest *request = transfer->request;

    return transfer->abort_reason != NULL ||
           (request->check_wanted != NULL &&
            !request->check_wanted(request->context, &transfer->abort_reason));
}

ClusterConnection *connection_new(const ClickHouseOptions *options)
{
    ClusterConnection *connection = g_new0(ClusterConnection, 1);
    CURL *curl = connection->curl = curl_easy_init();

    connection->headers = curl_slist_append(NULL, "Expect:");
    connection->headers =
        curl_slist_append(connection->headers, "Content-Type: application/octet-stream");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, connection->headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->cause);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); // whatever the environment says
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIME_MS);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, monitor);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_USERNAME, options->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, options->password);
    if (options->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return connection;
}

void connection_free(ClusterConnection *connection)
{
    curl_easy_cleanup(connection->curl);
    curl_slist_free_all(connection->headers);
    g_free(connection);
}

static void add_parameter(GString *url, const char *name, const char *value)
{
    if (value != NULL) {
        g_string_append_printf(url, "&%s=", name);
        g_string_append_uri_escaped(url, value, NULL, false);
    }
}

// A server rewrites a query for the shards, which can make its text several times as long.
static char *full_url(const ClusterRequest *request, const char *id)
{
    GString *url = g_string_new(request->url);

    g_string_append_printf(url, "?" SETTINGS "&max_query_size=%zu&max_execution_time=%" PRId64,
                           (request->insert == NULL ? request->body->len * 8 : 0) + 256 * KIB,
                           request->timeout_ns / NS_PER_SECOND);
    add_parameter(url, "query_id", id);
    add_parameter(url, "database", request->database);
    add_parameter(url, "session_id", request->session);
    add_parameter(url, "async_insert", request->has_async_insert ? "0" : NULL);
    add_parameter(url, "query", request->insert);
    return g_string_free(url, false);
}

// libcurl sends a request again if a connection that it has kept turns out to be dead. So a
// statement that must not run twice gets a fresh connection.
static CURLcode perform(ClusterConnection *connection, RequestTransfer *transfer, const char *id)
{
    const ClusterRequest *request = transfer->request;
    g_autofree char *url = full_url(request, id);

    g_string_truncate(transfer->answer, 0);
    curl_easy_setopt(connection->curl, CURLOPT_URL, url);
    curl_easy_setopt(connection->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
    curl_easy_setopt(connection->curl, CURLOPT_POSTFIELDS, request->body->str);
    curl_easy_setopt(connection->curl, CURLOPT_FRESH_CONNECT,
                     (long)(!request->is_repeatable && request->session == NULL));
    curl_easy_setopt(connection->curl, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / NS_PER_MS));
    curl_easy_setopt(connection->curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(connection->curl, CURLOPT_XFERINFODATA, transfer);
    return curl_easy_perform(connection->curl);
}

// A server would otherwise go on with a statement after its client has gone.
static void kill_statement(ClusterConnection *connection, const char *url, const char *id)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GString) answer = g_string_new(NULL);
    RequestTransfer transfer = {&(ClusterRequest){url, .body = sql, .timeout_ns = KILL_TIME_NS},
                                answer};

    g_string_printf(sql, "KILL QUERY WHERE query_id = '%s' ASYNC", id);
    perform(connection, &transfer, NULL);
    g_clear_error(&transfer.abort_reason);
}

static RequestOutcome explain_refusal(const char *url, long status, const GString *answer,
                                      GError **error)
{
    g_autofree char *line =
        text_from_bytes(answer->str, MIN(strcspn(answer->str, "\r\n"), CAUSE_LENGTH_MAX));
    const char *number = strstr(line, "Code: ");
    int64_t code = number != NULL ? g_ascii_strtoll(number + strlen("Code: "), NULL, 10) : 0;
    ErrorCode kind = ERROR_FAILED;
    const char *hint = code != 0 ? "see that server's log"
                                 : "--clickhouse takes the HTTP port: 8123, or 8443 for HTTPS";

    for (size_t i = 0; i < G_N_ELEMENTS(advice) && code != 0; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(advice[i].codes); j++) {
            kind = advice[i].codes[j] == code ? advice[i].kind : kind;
            hint = advice[i].codes[j] == code ? advice[i].hint : hint;
        }
    }
    const char *words = g_strrstr(line, "Exception: ");
    g_autofree char *cause = g_strdup(words != NULL ? words + strlen("Exception: ") : line);
    *(strstr(cause, ", e.what() = ") ?: strchr(cause, '\0')) = '\0';
    error_set(error, kind, "ClickHouse at %s fails (%s %" PRId64 "): %s\nhint: %s", url,
              code != 0 ? "code" : "HTTP", code ?: status, cause, hint);
    return OUTCOME_REFUSED;
}

static RequestOutcome explain_no_answer(const ClusterConnection *connection, const char *url,
                                        CURLcode code, GError **error)
{
    bool is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;

    error_set(error, is_untrusted ? ERROR_USAGE : ERROR_FAILED,
              "ClickHouse at %s does not answer: %s\nhint: %s", url,
              connection->cause[0] != '\0' ? connection->cause : curl_easy_strerror(code),
              is_untrusted ? "name the certificate of its authority with --clickhouse-ca"
                           : "check that it runs, and the scheme and port in --clickhouse");
    return is_untrusted || code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST
               ? OUTCOME_UNREACHED
               : OUTCOME_UNKNOWN;
}

RequestOutcome connection_send(ClusterConnection *connection, const ClusterRequest *request,
                               GString *answer, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    RequestTransfer transfer = {request, answer};
    CURLcode code = perform(connection, &transfer, id);
    long status = 0;

    if (transfer.abort_reason != NULL) {
        g_propagate_error(error, transfer.abort_reason);
        kill_statement(connection, request->url, id);
        return OUTCOME_UNKNOWN;
    }
    if (code != CURLE_OK) {
        return explain_no_answer(connection, request->url, code, error);
    }
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &status);
    return status == 200 ? OUTCOME_DONE : explain_refusal(request->url, status, answer, error);
}
