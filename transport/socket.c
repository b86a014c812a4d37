#include "transport/socket.h"

#include "base/error.h"
#include "transport/transport.h"

enum {
    Z85_KEY_SIZE = 41,
    ENVELOPE_OVERHEAD = 1024,
};

KeyPair key_pair_generate(void)
{
    char public_text[Z85_KEY_SIZE];
    char secret_text[Z85_KEY_SIZE];
    CurveKey secret;

    if (zmq_curve_keypair(public_text, secret_text) != 0) {
        g_error("this libzmq was built without CURVE");
    }
    zmq_z85_decode(secret.bytes, secret_text);
    return key_pair_from_secret(&secret);
}

KeyPair key_pair_from_secret(const CurveKey *secret)
{
    char public_text[Z85_KEY_SIZE];
    char secret_text[Z85_KEY_SIZE];
    KeyPair pair = {.secret_key = *secret};

    zmq_z85_encode(secret_text, secret->bytes, sizeof secret->bytes);
    if (zmq_curve_public(public_text, secret_text) != 0) {
        g_error("this libzmq was built without CURVE");
    }
    zmq_z85_decode(pair.public_key.bytes, public_text);
    return pair;
}

void socket_set(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

void *socket_new(void *context, int type)
{
    void *socket = zmq_socket(context, type);
    int64_t size_max = FRAME_SIZE_MAX + ENVELOPE_OVERHEAD;

    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &size_max, sizeof size_max);
    socket_set(socket, ZMQ_LINGER, 0);
    socket_set(socket, ZMQ_HANDSHAKE_IVL, 10000);
    // TCP finds dead peers. ZeroMQ's own heartbeats abort libzmq 4.3.4 when a queue is full.
    socket_set(socket, ZMQ_TCP_KEEPALIVE, 1);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, 60);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, 10);
    socket_set(socket, ZMQ_TCP_KEEPALIVE_CNT, 3);
    return socket;
}

// The oldest protocol whose readers do not pass over a field that changes the message's meaning.
static uint32_t version_needed(const Pfleet__Envelope *envelope)
{
    if (envelope->body_case == PFLEET__ENVELOPE__BODY_QUERY &&
        (envelope->query->n_focus_dsos > 0 || envelope->query->with_lines)) {
        return 2;
    }
    return 1;
}

bool socket_send(void *socket, Pfleet__Envelope *envelope)
{
    envelope->version = version_needed(envelope);
    g_autoptr(GBytes) packed = message_pack(&envelope->base);

    return zmq_send(socket, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed),
                    ZMQ_DONTWAIT) >= 0;
}

void socket_skip_rest(void *socket)
{
    int more = 0;
    size_t size = sizeof more;

    while (zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &size) == 0 && more) {
        zmq_recv(socket, NULL, 0, 0);
    }
}

Pfleet__Envelope *socket_unpack(zmq_msg_t *frame, Arena *arena, GError **error)
{
    return message_unpack(arena, &pfleet__envelope__descriptor, zmq_msg_data(frame),
                          zmq_msg_size(frame), error);
}

bool socket_check_version(const Pfleet__Envelope *envelope, const char *reader, GError **error)
{
    return envelope->version <= PROTOCOL_VERSION ||
           fail(error, ERROR_FAILED,
                "a newer pfleet sent a message of protocol %u, and %s knows %d\nhint: upgrade %s",
                envelope->version, reader, PROTOCOL_VERSION, reader);
}
