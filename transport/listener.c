#include "base/clock.h"
#include "base/error.h"
#include "transport/socket.h"
#include "transport/transport.h"

// Makes libzmq refuse everyone, not no one, if the handler below is ever missing. The option works
// in 4.3 but its name is in the draft API.
#define ZAP_ENFORCE_DOMAIN 93

// The frames of a request in ZeroMQ's authentication protocol (RFC 27).
enum {
    ZAP_REQUEST_ID = 1,
    ZAP_ADDRESS = 3,
    ZAP_KEY = 6,
    ZAP_FRAME_COUNT,
};

enum {
    QUEUED_PER_PEER = 8
};

struct Listener {
    void *context;
    void *router;
    void *zap;
    KeyCheck check;
    void *check_context;
};

void listener_close(Listener *listener)
{
    zmq_close(listener->router);
    zmq_close(listener->zap);
    zmq_ctx_term(listener->context);
    g_free(listener);
}

static bool bind_router(Listener *listener, Address *address, GError **error)
{
    g_auto(GStrv) endpoints = address_resolve(address, error);
    char bound[512] = "";
    size_t size = sizeof bound;

    if (endpoints == NULL) {
        return false;
    }
    socket_set(listener->router, ZMQ_IPV6, strchr(endpoints[0], '[') != NULL);
    if (zmq_bind(listener->router, endpoints[0]) != 0 ||
        zmq_getsockopt(listener->router, ZMQ_LAST_ENDPOINT, bound, &size) != 0) {
        return fail_errno(error, "cannot listen on %s", endpoints[0] + strlen("tcp://"));
    }
    address->port = (uint16_t)g_ascii_strtoull(strrchr(bound, ':') + 1, NULL, 10);
    return true;
}

Listener *listener_open(Address *address, const KeyPair *keys, KeyCheck check, void *context,
                        GError **error)
{
    static const char domain[] = "pfleet";
    g_autoptr(Listener) listener = g_new0(Listener, 1);

    listener->check = check;
    listener->check_context = context;
    listener->context = zmq_ctx_new();
    listener->zap = socket_new(listener->context, ZMQ_REP);
    listener->router = socket_new(listener->context, ZMQ_ROUTER);

    socket_set(listener->router, ZMQ_CURVE_SERVER, 1);
    zmq_setsockopt(listener->router, ZMQ_CURVE_SECRETKEY, &keys->secret_key, sizeof(CurveKey));
    zmq_setsockopt(listener->router, ZMQ_ZAP_DOMAIN, domain, strlen(domain));
    socket_set(listener->router, ZAP_ENFORCE_DOMAIN, 1);
    socket_set(listener->router, ZMQ_ROUTER_MANDATORY, 1);
    socket_set(listener->router, ZMQ_BACKLOG, 4096);
    socket_set(listener->router, ZMQ_RCVHWM, QUEUED_PER_PEER);
    socket_set(listener->router, ZMQ_SNDHWM, 4 * QUEUED_PER_PEER);

    if (zmq_bind(listener->zap, "inproc://zeromq.zap.01") != 0) {
        error_set_errno(error, "cannot set up authentication");
        return NULL;
    }
    if (!bind_router(listener, address, error)) {
        error_hint(error, "choose another address with --listen HOST:PORT");
        return NULL;
    }
    return g_steal_pointer(&listener);
}

// Answers one handshake, if one is waiting. The key becomes the connection's User-Id.
static bool authenticate(Listener *listener)
{
    struct {
        char bytes[64];
        int size;
    } frames[ZAP_FRAME_COUNT] = {0};
    CurveKey key;

    for (size_t i = 0; i < ZAP_FRAME_COUNT; i++) {
        frames[i].size =
            zmq_recv(listener->zap, frames[i].bytes, sizeof frames[i].bytes - 1, ZMQ_DONTWAIT);
        if (frames[0].size < 0) {
            return false;
        }
    }
    memcpy(&key, frames[ZAP_KEY].bytes, sizeof key);
    bool allowed = frames[ZAP_KEY].size == sizeof key &&
                   listener->check(listener->check_context, &key, frames[ZAP_ADDRESS].bytes);
    ShortText user = curve_key_format(&key);
    const char *reply[] = {"1.0", frames[ZAP_REQUEST_ID].bytes, allowed ? "200" : "400", "",
                           user.text};

    for (size_t i = 0; i < G_N_ELEMENTS(reply); i++) {
        zmq_send(listener->zap, reply[i], strlen(reply[i]), ZMQ_SNDMORE);
    }
    zmq_send(listener->zap, "", 0, 0);
    return true;
}

void listener_wait(Listener *listener, const int fds[2], int64_t deadline_ns)
{
    zmq_pollitem_t items[] = {
        {.socket = listener->router, .events = ZMQ_POLLIN},
        {.socket = listener->zap, .events = ZMQ_POLLIN},
        {.fd = fds[0], .events = ZMQ_POLLIN},
        {.fd = fds[1], .events = ZMQ_POLLIN},
    };

    zmq_poll(items, G_N_ELEMENTS(items), clock_timeout_ms(deadline_ns));
    for (int i = 0; i < 256 && authenticate(listener); i++) {
    }
}

static bool read_request(Listener *listener, Arena *arena, Request *request)
{
    g_autoptr(GError) error = NULL;
    g_auto(zmq_msg_t) frame;

    zmq_msg_init(&frame);
    zmq_msg_recv(&frame, listener->router, ZMQ_DONTWAIT);
    socket_skip_rest(listener->router);

    const char *user = zmq_msg_gets(&frame, "User-Id");
    if (user == NULL || !curve_key_parse(user, &request->peer.key, NULL)) {
        return false;
    }
    request->envelope = socket_unpack(&frame, arena, &error);
    if (request->envelope == NULL) {
        listener_refuse(listener, &request->peer, 0, error);
    } else if (!socket_check_version(request->envelope, "the aggregator", &error)) {
        listener_refuse(listener, &request->peer, request->envelope->request_id, error);
    }
    return error == NULL;
}

bool listener_receive(Listener *listener, Arena *arena, Request *request)
{
    Peer *peer = &request->peer;

    *request = (Request){0};
    int size = zmq_recv(listener->router, peer->route, sizeof peer->route, ZMQ_DONTWAIT);
    peer->route_size = (uint8_t)size;
    return size >= 0 && read_request(listener, arena, request);
}

bool listener_send(Listener *listener, const Peer *peer, Pfleet__Envelope *envelope)
{
    if (zmq_send(listener->router, peer->route, peer->route_size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
        return errno != EHOSTUNREACH;
    }
    socket_send(listener->router, envelope);
    return true;
}

void listener_refuse(Listener *listener, const Peer *peer, uint64_t request_id, const GError *error)
{
    Pfleet__Refusal refusal = refusal_from_error(error);
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    envelope.request_id = request_id;
    envelope.body_case = PFLEET__ENVELOPE__BODY_REFUSAL;
    envelope.refusal = &refusal;
    listener_send(listener, peer, &envelope);
}
