#include "http/server.h"

#include <netdb.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "formats/json/json.h"
#include "http/api.h"
#include "http/assets/assets.h"
#include "http/metrics.h"

#define API_PREFIX "/api/"

enum {
    CONNECTIONS_MAX = 256,
    IDLE_SECONDS_MAX = 30,
};

struct WebServer {
    const WebOptions *options;
    Subqueries *subqueries;
    struct MHD_Daemon *daemon;
};

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_has_suffix(name, types[i][0])) {
            return types[i][1];
        }
    }
    return "application/octet-stream";
}

static Response serve_file(const char *path)
{
    const Asset *asset = path[0] == '/' ? asset_find(path[1] ? path + 1 : "index.html") : NULL;

    if (asset == NULL) {
        return response_refusal(MHD_HTTP_NOT_FOUND,
                                "there is no %s\nhint: pfleet-web(1) lists the paths", path);
    }
    return response_ok(type_of(asset->name), g_bytes_new_static(asset->bytes, asset->size));
}

static Response serve_source(const WebOptions *options)
{
    json_t *flags = json_names(options->source_flags, g_strv_length(options->source_flags));

    return response_json(json_pack("{s:o, s:o, s:s}", "name", json_name(options->source_name),
                                   "flags", flags, "version", PFLEET_VERSION));
}

static Response serve_verb(WebServer *server, Request *request, const char *verb)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) parameters = request_parameters(request, &error);
    g_auto(GStrv) flags = parameters != NULL ? api_flags(parameters, &error) : NULL;
    GBytes *body = flags != NULL ? subquery_run(server->subqueries, verb, flags,
                                                request_socket(request), &error)
                                 : NULL;

    return body != NULL ? response_ok(TYPE_JSON, body) : response_from_error(error);
}

static Response serve_metrics(WebServer *server, Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) parameters = request_parameters(request, &error);
    g_auto(GStrv) flags = parameters != NULL ? api_host_flags(parameters, &error) : NULL;
    GBytes *body = flags != NULL
                       ? metrics_gather(server->subqueries, flags, request_socket(request), &error)
                       : NULL;

    return body != NULL ? response_ok(TYPE_METRICS, body) : response_from_error(error);
}

// A browser's address bar cannot send the token, so it gets a page that signs in and asks again.
static Response refuse_without_token(Request *request)
{
    const char *accepted = request_header(request, MHD_HTTP_HEADER_ACCEPT) ?: "";
    Response response =
        strstr(accepted, "text/html") != NULL
            ? serve_file("/raw-answer.html")
            : response_refusal(
                  MHD_HTTP_UNAUTHORIZED,
                  "the token is missing or wrong\nhint: send the header Authorization: "
                  "Bearer TOKEN; it is in the address that `pfleet web` printed, or in "
                  "its --token-file");

    response.status = MHD_HTTP_UNAUTHORIZED;
    response.header_name = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
    response.header_value = "Bearer";
    return response;
}

// The static files are part of the program and hold no data, so only they need no token.
static Response route(WebServer *server, Request *request, const char *path)
{
    const Guard *guard = &server->options->guard;
    const char *verb = g_str_has_prefix(path, API_PREFIX) ? path + strlen(API_PREFIX) : "";
    bool is_metrics = strcmp(path, "/metrics") == 0;
    bool is_source = strcmp(verb, "source") == 0;
    Response refusal;

    if (!guard_admits(guard, request, &refusal)) {
        return refusal;
    }
    if (!is_metrics && !is_source && !api_has_verb(verb)) {
        return serve_file(path);
    }
    if (!guard_has_token(guard, request)) {
        return refuse_without_token(request);
    }
    if (is_source) {
        return serve_source(server->options);
    }
    return is_metrics ? serve_metrics(server, request) : serve_verb(server, request, verb);
}

static Response refuse_method(void)
{
    Response response = response_refusal(MHD_HTTP_METHOD_NOT_ALLOWED,
                                         "this server only reads\nhint: use GET, with no body");

    response.header_name = MHD_HTTP_HEADER_ALLOW;
    response.header_value = "GET, HEAD";
    return response;
}

// This is called for the headers, for each piece of a body, and at the end. An answer before the
// end costs the connection.
static enum MHD_Result on_request(void *server, Request *request, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **has_begun)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        return response_send(request, refuse_method());
    }
    if (*has_begun == NULL) {
        *has_begun = server;
        return MHD_YES;
    }
    return *upload_size == 0 ? response_send(request, route(server, request, path)) : MHD_NO;
}

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

static int listen_on(const addrinfo *found, const Address *address, GError **error)
{
    g_autofree char *name = address_format(address);
    auto_fd fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_set_errno(error, "cannot listen on %s", name);
        error_hint(error, "choose another address with --listen; port 0 takes a free one");
        return -1;
    }
    return g_steal_fd(&fd);
}

static int open_listener(const Address *address, GError **error)
{
    g_autoptr(addrinfo) found = NULL;
    int result = getaddrinfo(address->host, short_printf("%u", address->port).text,
                             &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);

    if (result != 0) {
        error_set(error, ERROR_FAILED, "cannot resolve %s: %s\nhint: give --listen an IP address",
                  address->host, gai_strerror(result));
        return -1;
    }
    return listen_on(found, address, error);
}

WebServer *web_server_start(WebOptions *options, GError **error)
{
    int listener = open_listener(&options->address, error);

    if (listener < 0) {
        return NULL;
    }
    g_autoptr(WebServer) server = g_new(WebServer, 1);
    *server = (WebServer){options, subqueries_new(options->source_flags)};
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX, MHD_OPTION_END);
    if (server->daemon == NULL) {
        error_set_errno(error, "cannot start the HTTP server");
        return NULL;
    }
    options->address.port = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return g_steal_pointer(&server);
}

void web_server_stop(WebServer *server)
{
    subqueries_stop(server->subqueries);
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    subqueries_free(server->subqueries);
    g_free(server);
}
