#include "base/clock.h"
#include "base/error.h"
#include "transport/socket.h"
#include "transport/transport.h"

#define CONNECT_TIMEOUT_NS (4 * NS_PER_SECOND)

struct Link {
    size_t index;
    char *server;
    int64_t deadline_ns; // of its handshake
    void *context;
    void *socket;
    void *monitor;
};

// Connections that are started one after another, until one is accepted.
typedef struct {
    const KeyFile *key;
    Failures *failures;
    size_t next;      // the aggregator to turn to
    GStrv endpoints;  // what the name of the one before stands for
    size_t started;   // how many of those
    GPtrArray *links; // that await their handshake, oldest first
} Race;

void link_close(Link *link)
{
    if (link->socket != NULL) {
        zmq_socket_monitor(link->socket, NULL, 0);
    }
    g_clear_pointer(&link->monitor, zmq_close);
    g_clear_pointer(&link->socket, zmq_close);
    g_clear_pointer(&link->context, zmq_ctx_term);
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

// `event` is the monitor's, or 0 if the time is up.
static bool check_handshake(const Link *link, int event, GError **error)
{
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

static bool has_endpoint_left(const Race *race)
{
    return race->endpoints != NULL && race->endpoints[race->started] != NULL;
}

static void turn_to_next_aggregator(Race *race)
{
    size_t index = race->next++;
    GError *error = NULL;

    g_clear_pointer(&race->endpoints, g_strfreev);
    race->started = 0;
    if (race->failures->of[index] != NULL) {
        return;
    }
    race->endpoints = address_resolve(&race->key->servers.items[index], &error);
    if (race->endpoints == NULL) {
        error_hint(&error, "correct 'server' in the key file, or use --server HOST:PORT");
        failures_note(race->failures, index, error);
    }
}

// False if there is no one left to try.
static bool enter_next(Race *race)
{
    while (!has_endpoint_left(race) && race->next < race->key->servers.count) {
        turn_to_next_aggregator(race);
    }
    if (!has_endpoint_left(race)) {
        return false;
    }
    g_autoptr(Link) link = g_new0(Link, 1);
    GError *error = NULL;

    link->index = race->next - 1;
    link->server = address_format(&race->key->servers.items[link->index]);
    link->deadline_ns = clock_monotonic_ns() + CONNECT_TIMEOUT_NS;
    if (start_connecting(link, race->key, race->endpoints[race->started++], &error)) {
        g_ptr_array_add(race->links, g_steal_pointer(&link));
    } else {
        failures_note(race->failures, link->index, error);
    }
    return true;
}

// Takes out the first link that has news or whose time is up; NULL if there is none by `until_ns`.
static Link *await_news(Race *race, int64_t until_ns, uint16_t *event)
{
    Link **links = (Link **)race->links->pdata;
    g_autofree zmq_pollitem_t *items = g_new(zmq_pollitem_t, race->links->len);

    for (guint i = 0; i < race->links->len; i++) {
        items[i] = (zmq_pollitem_t){.socket = links[i]->monitor, .events = ZMQ_POLLIN};
        until_ns = MIN(until_ns, links[i]->deadline_ns);
    }
    while (zmq_poll(items, (int)race->links->len, clock_timeout_ms(until_ns)) < 0 &&
           errno == EINTR) {
    }
    for (guint i = 0; i < race->links->len; i++) {
        if (zmq_recv(links[i]->monitor, event, sizeof *event, ZMQ_DONTWAIT) >= 0 ||
            clock_monotonic_ns() >= links[i]->deadline_ns) {
            socket_skip_rest(links[i]->monitor);
            return g_ptr_array_steal_index(race->links, i);
        }
    }
    return NULL;
}

static Link *run_race(Race *race, int64_t head_start_ns)
{
    for (bool has_entered; (has_entered = enter_next(race)) || race->links->len > 0;) {
        int64_t until_ns = has_entered ? clock_monotonic_ns() + head_start_ns : INT64_MAX;
        uint16_t event = 0;
        GError *error = NULL;
        g_autoptr(Link) link = race->links->len > 0 ? await_news(race, until_ns, &event) : NULL;

        if (link != NULL && check_handshake(link, event, &error)) {
            g_clear_error(&race->failures->of[link->index]); // at another of its endpoints
            return g_steal_pointer(&link);
        }
        if (link != NULL) {
            failures_note(race->failures, link->index, error);
        }
    }
    return NULL;
}

Link *link_open_any(const KeyFile *key, int64_t head_start_ns, Failures *failures, GError **error)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func((GDestroyNotify)link_close);
    Race race = {key, failures, .links = links};
    Link *link = run_race(&race, head_start_ns);

    g_strfreev(race.endpoints);
    if (link == NULL) {
        failures_sum_up(failures, &key->servers, error);
    }
    return link;
}

Link *link_open(const KeyFile *key, GError **error)
{
    g_auto(Failures) failures = {0};

    return link_open_any(key, HEAD_START_BRIEF_NS, &failures, error);
}

size_t link_index(const Link *link)
{
    return link->index;
}

const char *link_address(const Link *link)
{
    return link->server;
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
        return *envelope != NULL && socket_check_version(*envelope, "pfleet on this host", error);
    }
    return items[1].revents == 0 || fail_disconnected(link, error);
}
