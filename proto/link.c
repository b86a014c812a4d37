#include "base/clock.h"
#include "base/error.h"
#include "proto/socket.h"
#include "proto/transport.h"

#define CONNECT_TIMEOUT_NS (4 * NS_PER_SECOND)

struct Link {
    char *server;
    void *context;
    void *socket;
    void *monitor;
};

static void close_sockets(Link *link)
{
    if (link->socket != NULL) {
        zmq_socket_monitor(link->socket, NULL, 0);
    }
    g_clear_pointer(&link->monitor, zmq_close);
    g_clear_pointer(&link->socket, zmq_close);
    g_clear_pointer(&link->context, zmq_ctx_term);
}

void link_close(Link *link)
{
    close_sockets(link);
    g_free(link->server);
    g_free(link);
}

static bool start_connecting(Link *link, const KeyFile *key, const char *endpoint, GError **error)
{
    static const char monitor_endpoint[] = "inproc://monitor";
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                 ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                 ZMQ_EVENT_CLOSED | ZMQ_EVENT_DISCONNECTED;

    link->context = zmq_ctx_new();
    link->socket = socket_new(link->context, ZMQ_DEALER);
    link->monitor = socket_new(link->context, ZMQ_PAIR);
    socket_set(link->socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    socket_set(link->socket, ZMQ_RECONNECT_IVL, -1);
    zmq_setsockopt(link->socket, ZMQ_CURVE_SERVERKEY, &key->server_key, sizeof(CurveKey));
    zmq_setsockopt(link->socket, ZMQ_CURVE_PUBLICKEY, &key->own.public_key, sizeof(CurveKey));
    zmq_setsockopt(link->socket, ZMQ_CURVE_SECRETKEY, &key->own.secret_key, sizeof(CurveKey));
    if (zmq_socket_monitor(link->socket, monitor_endpoint, events) != 0 ||
        zmq_connect(link->monitor, monitor_endpoint) != 0 ||
        zmq_connect(link->socket, endpoint) != 0) {
        return fail_errno(error, "cannot connect to %s", link->server);
    }
    return true;
}

// The monitor's next event; 0 if there is none by the deadline.
static int next_event(Link *link, int64_t deadline_ns)
{
    zmq_pollitem_t item = {.socket = link->monitor, .events = ZMQ_POLLIN};
    uint16_t event = 0;

    while (zmq_poll(&item, 1, clock_timeout_ms(deadline_ns)) < 0 && errno == EINTR) {
    }
    zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT);
    socket_skip_rest(link->monitor);
    return event;
}

static bool await_handshake(Link *link, int64_t deadline_ns, GError **error)
{
    int event = next_event(link, deadline_ns);

    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        return true;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return fail(error, ERROR_DENIED,
                    "the aggregator at %s refused this key: it was revoked, or never added there\n"
                    "hint: on that host, see `pfleet key list` and make one with `pfleet key add`",
                    link->server);
    case 0:
    case ZMQ_EVENT_CLOSED:
        return fail(error, ERROR_FAILED,
                    "cannot reach the aggregator at %s: %s\nhint: check that pfleet-aggregator is "
                    "running and listening there, or name another address with --server HOST:PORT",
                    link->server, event == 0 ? "no answer" : "the connection was refused");
    default:
        return fail(error, ERROR_DENIED,
                    "the server at %s refused the handshake: it is probably not the aggregator "
                    "that made this key file\nhint: check the address, or make a new key there "
                    "with `pfleet key add`",
                    link->server);
    }
}

Link *link_open(const KeyFile *key, GError **error)
{
    g_auto(GStrv) endpoints = address_resolve(&key->server, error);
    g_autoptr(Link) link = g_new0(Link, 1);

    if (endpoints == NULL) {
        error_hint(error, "correct 'server' in the key file, or use --server HOST:PORT");
        return NULL;
    }
    link->server = address_format(&key->server);
    int64_t share_ns = CONNECT_TIMEOUT_NS / g_strv_length(endpoints);
    for (char **endpoint = endpoints;; endpoint++) {
        g_autoptr(GError) failure = NULL;
        if (start_connecting(link, key, *endpoint, &failure) &&
            await_handshake(link, clock_monotonic_ns() + share_ns, &failure)) {
            return g_steal_pointer(&link);
        }
        if (endpoint[1] == NULL || error_is(failure, ERROR_DENIED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        close_sockets(link);
    }
}

static bool fail_disconnected(const Link *link, GError **error)
{
    return fail(error, ERROR_FAILED,
                "lost the connection to the aggregator at %s\nhint: see its log", link->server);
}

bool link_send(Link *link, Pfleet__Envelope *envelope, GError **error)
{
    return socket_send(link->socket, envelope) || fail_disconnected(link, error);
}

bool link_receive(Link *link, int wake_fd, int64_t deadline_ns, Arena *arena,
                  Pfleet__Envelope **envelope, GError **error)
{
    zmq_pollitem_t items[] = {
        {.socket = link->socket, .events = ZMQ_POLLIN},
        {.socket = link->monitor, .events = ZMQ_POLLIN},
        {.fd = wake_fd, .events = ZMQ_POLLIN},
    };
    g_auto(zmq_msg_t) frame;

    zmq_msg_init(&frame);
    *envelope = NULL;
    while (zmq_poll(items, wake_fd >= 0 ? 3 : 2, clock_timeout_ms(deadline_ns)) < 0 &&
           errno == EINTR) {
    }
    if (zmq_msg_recv(&frame, link->socket, ZMQ_DONTWAIT) >= 0) {
        socket_skip_rest(link->socket);
        *envelope = socket_unpack(&frame, arena, error);
        return *envelope != NULL;
    }
    return items[1].revents == 0 || fail_disconnected(link, error);
}
