// A query whose aggregator misbehaves after the handshake. The stand-ins are real listeners.
#include "base/clock.h"
#include "base/error.h"
#include "client/remote.h"
#include "transport/socket.h"
#include "transport/transport.h"

typedef enum {
    ANSWERS,
    IS_BUSY,
    HAS_NO_DATA,
    DIES_AFTER_A_PAGE,
    HANGS,
    ANSWERS_ONLY_WHEN_PINGED,
} Manner;

typedef struct {
    Manner manner;
    Listener *listener;
    GThread *thread;
    GBytes *reply; // it names the manner
    uint64_t query_id;
    atomic_bool is_over;
} StandIn;

static bool admit(void *context, const CurveKey *key, const char *peer_address)
{
    return true;
}

// A reply has two pages.
static void send_page(StandIn *stand_in, const Peer *peer, size_t offset)
{
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(stand_in->reply, &size);
    Pfleet__Page page = PFLEET__PAGE__INIT;
    Pfleet__Envelope answer = PFLEET__ENVELOPE__INIT;

    page.last = offset > 0;
    page.data =
        (ProtobufCBinaryData){page.last ? size - offset : size - 1, (uint8_t *)bytes + offset};
    answer.request_id = stand_in->query_id;
    answer.body_case = PFLEET__ENVELOPE__BODY_PAGE;
    answer.page = &page;
    listener_send(stand_in->listener, peer, &answer);
}

static void answer_query(StandIn *stand_in, const Peer *peer)
{
    g_autoptr(GError) error = NULL;

    if (stand_in->manner == IS_BUSY || stand_in->manner == HAS_NO_DATA) {
        error_set(&error, stand_in->manner == IS_BUSY ? ERROR_FAILED : ERROR_NO_DATA, "no");
        listener_refuse(stand_in->listener, peer, stand_in->query_id, error);
    } else if (stand_in->manner == ANSWERS || stand_in->manner == DIES_AFTER_A_PAGE) {
        send_page(stand_in, peer, 0);
    }
}

static void answer_ping(StandIn *stand_in, const Request *request)
{
    Pfleet__Envelope ack = PFLEET__ENVELOPE__INIT;

    ack.request_id = request->envelope->request_id;
    ack.body_case = PFLEET__ENVELOPE__BODY_ACK;
    ack.ack = &(Pfleet__Ack)PFLEET__ACK__INIT;
    listener_send(stand_in->listener, &request->peer, &ack);
    send_page(stand_in, &request->peer, 0);
}

static void *serve(void *context)
{
    StandIn *stand_in = context;

    while (!stand_in->is_over) {
        g_autoptr(Arena) arena = arena_new();
        Request request;
        listener_wait(stand_in->listener, (int[]){-1, -1}, clock_monotonic_ns() + 20 * NS_PER_MS);
        if (!listener_receive(stand_in->listener, arena, &request) || stand_in->manner == HANGS) {
            continue;
        }
        if (request.envelope->body_case == PFLEET__ENVELOPE__BODY_QUERY) {
            stand_in->query_id = request.envelope->request_id;
            answer_query(stand_in, &request.peer);
        } else if (stand_in->manner == DIES_AFTER_A_PAGE) {
            break;
        } else if (request.envelope->body_case == PFLEET__ENVELOPE__BODY_PAGE_AT) {
            send_page(stand_in, &request.peer, request.envelope->page_at);
        } else if (stand_in->manner == ANSWERS_ONLY_WHEN_PINGED) {
            answer_ping(stand_in, &request);
        }
    }
    listener_close(stand_in->listener);
    return NULL;
}

static void start(StandIn *stand_in, const KeyPair *keys, Address *address)
{
    Pfleet__Reply reply = PFLEET__REPLY__INIT;

    reply.since_ns = stand_in->manner;
    stand_in->reply = message_compress(&reply.base);
    *address = (Address){"127.0.0.1"};
    stand_in->listener = listener_open(address, keys, admit, NULL, NULL);
    g_assert_nonnull(stand_in->listener);
    stand_in->thread = g_thread_new("stand-in", serve, stand_in);
}

// The manner of the one that answered, or -1.
static int ask(Manner first, Manner second, GError **error)
{
    StandIn stand_ins[] = {{first}, {second}};
    KeyPair server = key_pair_generate();
    KeyFile key = {{2}, server.public_key, key_pair_generate()};
    g_autoptr(Arena) arena = arena_new();

    start(&stand_ins[0], &server, &key.servers.items[0]);
    start(&stand_ins[1], &server, &key.servers.items[1]);
    g_autoptr(Remote) remote = remote_connect(&key, NULL);
    g_assert_nonnull(remote);
    const Pfleet__Reply *reply =
        remote_query(remote, &(Pfleet__Query)PFLEET__QUERY__INIT, NULL, -1, arena, error);
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        stand_ins[i].is_over = true;
        g_thread_join(stand_ins[i].thread);
        g_bytes_unref(stand_ins[i].reply);
    }
    return reply != NULL ? (int)reply->since_ns : -1;
}

static void the_next_answers_in_full(void)
{
    g_assert_cmpint(ask(IS_BUSY, ANSWERS, NULL), ==, ANSWERS);
    g_assert_cmpint(ask(DIES_AFTER_A_PAGE, ANSWERS, NULL), ==, ANSWERS);
    g_assert_cmpint(ask(HANGS, ANSWERS, NULL), ==, ANSWERS);
}

static void one_that_is_only_slow_is_not_left(void)
{
    g_assert_cmpint(ask(ANSWERS_ONLY_WHEN_PINGED, IS_BUSY, NULL), ==, ANSWERS_ONLY_WHEN_PINGED);
}

static void no_data_is_an_answer(void)
{
    g_autoptr(GError) error = NULL;

    g_assert_cmpint(ask(HAS_NO_DATA, IS_BUSY, &error), ==, -1);
    g_assert_true(error_is(error, ERROR_NO_DATA));
}

static void a_common_error_is_told_once(void)
{
    g_autoptr(GError) error = NULL;

    g_assert_cmpint(ask(IS_BUSY, IS_BUSY, &error), ==, -1);
    g_assert_cmpstr(error->message, ==, "no");
}

static void an_error_names_all(void)
{
    g_autoptr(GError) error = NULL;

    g_assert_cmpint(ask(DIES_AFTER_A_PAGE, IS_BUSY, &error), ==, -1);
    g_assert_true(g_pattern_match_simple("tried 2 aggregators: *127.0.0.1:*; 127.0.0.1:*: no*",
                                         error->message));
}

// An aggregator of protocol 1 would pass over the binary, and answer for all binaries.
static void only_a_query_with_a_new_meaning_needs_protocol_2(void)
{
    g_autoptr(Arena) arena = arena_new();
    void *context = zmq_ctx_new();
    void *socket = socket_new(context, ZMQ_DEALER);
    Pfleet__Envelope envelope = PFLEET__ENVELOPE__INIT;

    g_assert_cmpint(zmq_connect(socket, "inproc://reader"), ==, 0);
    envelope.body_case = PFLEET__ENVELOPE__BODY_QUERY;
    envelope.query = MESSAGE_NEW(arena, query);
    MESSAGE_APPEND(arena, envelope.query, focus, "checksum");
    g_assert_true(socket_send(socket, &envelope));
    g_assert_cmpuint(envelope.version, ==, 1);
    MESSAGE_APPEND(arena, envelope.query, focus_dsos, "libz.so.1");
    g_assert_true(socket_send(socket, &envelope));
    g_assert_cmpuint(envelope.version, ==, 2);
    envelope.query->n_focus_dsos = 0;
    envelope.query->with_lines = true;
    g_assert_true(socket_send(socket, &envelope));
    g_assert_cmpuint(envelope.version, ==, 2);
    zmq_close(socket);
    zmq_ctx_term(context);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/remote/the-next-answers-in-full", the_next_answers_in_full);
    g_test_add_func("/remote/one-that-is-only-slow-is-not-left", one_that_is_only_slow_is_not_left);
    g_test_add_func("/remote/no-data-is-an-answer", no_data_is_an_answer);
    g_test_add_func("/remote/a-common-error-is-told-once", a_common_error_is_told_once);
    g_test_add_func("/remote/an-error-names-all", an_error_names_all);
    g_test_add_func("/remote/only-a-query-with-a-new-meaning-needs-protocol-2",
                    only_a_query_with_a_new_meaning_needs_protocol_2);
    return g_test_run();
}
