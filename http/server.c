#include "http/server.h"

#include <netdb.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "http/api.h"
#include "http/assets.h"
#include "http/query_pool.h"

enum {
    CONNECTIONS_MAX = 256,
    IDLE_SECONDS_MAX = 30,
};

struct WebServer {
    const WebOptions *options;
    QueryPool *pool;
    struct MHD_Daemon *daemon;
};

static const char *content_type_of(const char *name)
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

static HttpResponse serve_file(const char *path)
{
    const Asset *asset = path[0] == '/' ? asset_find(path[1] ? path + 1 : "index.html") : NULL;

    if (asset == NULL) {
        return http_response_error(MHD_HTTP_NOT_FOUND,
                                   "there is no %s\nhint: pfleet-web(1) lists the paths", path);
    }
    return http_response_ok(content_type_of(asset->name),
                            g_bytes_new_static(asset->bytes, asset->size));
}

static HttpResponse serve_source(const WebOptions *options)
{
    json_t *flags = json_names(options->source_flags, g_strv_length(options->source_flags));

    return http_response_json(json_pack("{s:o, s:o, s:s, s:o}", "name",
                                        json_name(options->source_name), "flags", flags, "version",
                                        PFLEET_VERSION, "keys", api_describe_keys()));
}

static HttpResponse serve_query(WebServer *server, HttpRequest *request, const QueryRoute *route)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) parameters = http_request_parameters(request, &error);
    GBytes *body = parameters != NULL ? query_pool_run(server->pool, route, parameters,
                                                       http_request_socket(request), &error)
                                      : NULL;

    return body != NULL ? http_response_ok(route->content_type, body)
                        : http_response_from_error(error);
}

// A browser's address bar cannot send the token, so it gets a page that signs in and asks again.
static HttpResponse refuse_without_token(HttpRequest *request)
{
    const char *accepted = http_request_header(request, MHD_HTTP_HEADER_ACCEPT) ?: "";
    HttpResponse response =
        strstr(accepted, "text/html") != NULL
            ? serve_file("/raw-response.html")
            : http_response_error(
                  MHD_HTTP_UNAUTHORIZED,
                  "the token is missing or wrong\nhint: send the header Authorization: "
                  "Bearer TOKEN; it is in the address that `pfleet web` printed, or in "
                  "its --token-file");

    response.status = MHD_HTTP_UNAUTHORIZED;
    response.header_name = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
    response.header_value = "Bearer";
    return response;
}

// The static files are part of the program and hold no data, so they alone need no token.
static HttpResponse respond(WebServer *server, HttpRequest *request, const char *path)
{
    const AccessPolicy *policy = &server->options->access;
    const QueryRoute *route = query_route_find(path);
    HttpResponse refusal;

    if (!access_check_origin(policy, request, &refusal)) {
        return refusal;
    }
    if (route == NULL && strcmp(path, "/api/source") != 0) {
        return serve_file(path);
    }
    if (!access_has_token(policy, request)) {
        return refuse_without_token(request);
    }
    return route != NULL ? serve_query(server, request, route) : serve_source(server->options);
}

static HttpResponse refuse_method(void)
{
    HttpResponse response = http_response_error(
        MHD_HTTP_METHOD_NOT_ALLOWED, "this server only reads\nhint: use GET, with no body");

    response.header_name = MHD_HTTP_HEADER_ALLOW;
    response.header_value = "GET, HEAD";
    return response;
}

// This is called for the headers, for each piece of a body, and at the end. A response that is
// queued before the end makes the library close the connection.
static enum MHD_Result on_request(void *server, HttpRequest *request, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **has_begun)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        return http_response_send(request, refuse_method());
    }
    if (*has_begun == NULL) {
        *has_begun = server;
        return MHD_YES;
    }
    return *upload_size == 0 ? http_response_send(request, respond(server, request, path)) : MHD_NO;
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
    *server = (WebServer){options, query_pool_new(options->worker_arguments)};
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
    query_pool_stop(server->pool);
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    query_pool_free(server->pool);
    g_free(server);
}
