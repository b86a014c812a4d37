#include "tests/bench/senders.h"

#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "transport/socket.h"

#define RETRY_NS (100 * NS_PER_MS)
#define PATIENCE_NS NS_PER_MINUTE

enum {
    FRAME_OVERHEAD = 9 + 33, // a long frame's header, and CURVE's
    HELLOS_IN_FLIGHT_MAX = 100,
};

// A request that awaits its ack.
typedef struct {
    Pfleet__Envelope envelope;
    Pfleet__Hello hello;
    GBytes *bytes; // what the envelope points to
    void *socket;
    uint64_t samples;
    Sum weight;
    int64_t sent_ns;
    int64_t retry_ns;
} Pending;

struct Senders {
    void *context;
    GPtrArray *sockets;
    int epoll_fd;
    GHashTable *pending; // by request id
    GQueue refused;
    uint64_t last_request_id;
    int64_t progress_ns;
    SentTotals totals;
};

static void pending_free(void *data)
{
    Pending *pending = data;

    g_bytes_unref(pending->bytes);
    g_free(pending);
}

void senders_close(Senders *senders)
{
    for (guint i = 0; i < senders->sockets->len; i++) {
        zmq_close(senders->sockets->pdata[i]);
    }
    zmq_ctx_term(senders->context);
    fd_close(&senders->epoll_fd);
    g_ptr_array_unref(senders->sockets);
    g_queue_clear(&senders->refused);
    g_hash_table_unref(senders->pending);
    g_array_unref(senders->totals.ack_ns);
    g_free(senders);
}

const SentTotals *senders_totals(const Senders *senders)
{
    return &senders->totals;
}

static void take_ack(Senders *senders, Pending *pending)
{
    SentTotals *totals = &senders->totals;

    senders->progress_ns = clock_monotonic_ns();
    if (pending->envelope.body_case == PFLEET__ENVELOPE__BODY_BATCH) {
        int64_t ack_ns = senders->progress_ns - pending->sent_ns;
        g_array_append_val(totals->ack_ns, ack_ns);
        totals->samples += pending->samples;
        totals->weight += pending->weight;
        totals->wire_bytes +=
            pfleet__envelope__get_packed_size(&pending->envelope) + FRAME_OVERHEAD;
    }
    g_hash_table_remove(senders->pending, &pending->envelope.request_id);
}

static bool take_answer(Senders *senders, const Pfleet__Envelope *answer, GError **error)
{
    Pending *pending = g_hash_table_lookup(senders->pending, &answer->request_id);
    bool is_ack = answer->body_case == PFLEET__ENVELOPE__BODY_ACK;

    if (pending == NULL || (!is_ack && answer->body_case != PFLEET__ENVELOPE__BODY_REFUSAL)) {
        return fail(error, ERROR_FAILED, "the aggregator answered what was not asked");
    }
    if (is_ack) {
        take_ack(senders, pending);
        return true;
    }
    if (answer->refusal->reason != PFLEET__REASON__TRY_LATER) {
        refusal_to_error(answer->refusal, error);
        return false;
    }
    senders->totals.refusals++;
    pending->retry_ns = clock_monotonic_ns() + RETRY_NS;
    g_queue_push_tail(&senders->refused, pending);
    return true;
}

// A socket's descriptor tells only of changes, and a send may swallow one: read to the end after
// either.
static bool take_answers(Senders *senders, void *socket, GError **error)
{
    g_auto(zmq_msg_t) frame;

    zmq_msg_init(&frame);
    while (zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT) >= 0) {
        g_autoptr(Arena) arena = arena_new();
        const Pfleet__Envelope *answer = socket_unpack(&frame, arena, error);
        if (answer == NULL || !take_answer(senders, answer, error)) {
            return false;
        }
    }
    return true;
}

static bool transmit(Senders *senders, Pending *pending, GError **error)
{
    if (!socket_send(pending->socket, &pending->envelope)) {
        return fail(error, ERROR_FAILED, "lost a connection to the aggregator");
    }
    return take_answers(senders, pending->socket, error);
}

// Takes over `bytes`.
static Pending *add_pending(Senders *senders, uint32_t host, GBytes *bytes)
{
    Pending *pending = g_new(Pending, 1);

    *pending = (Pending){PFLEET__ENVELOPE__INIT, PFLEET__HELLO__INIT, bytes,
                         senders->sockets->pdata[host], .sent_ns = clock_monotonic_ns()};
    pending->envelope.request_id = ++senders->last_request_id;
    if (g_hash_table_size(senders->pending) == 0) {
        senders->progress_ns = pending->sent_ns;
    }
    g_hash_table_insert(senders->pending, &pending->envelope.request_id, pending);
    return pending;
}

static ProtobufCBinaryData binary_data(GBytes *bytes)
{
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

static bool send_hello(Senders *senders, uint32_t host, const char *name, GError **error)
{
    Pending *pending = add_pending(senders, host, g_bytes_new(name, strlen(name)));

    pending->hello.host = binary_data(pending->bytes);
    pending->envelope.body_case = PFLEET__ENVELOPE__BODY_HELLO;
    pending->envelope.hello = &pending->hello;
    return transmit(senders, pending, error);
}

bool senders_send(Senders *senders, uint32_t host, const Pfleet__Batch *batch, GError **error)
{
    Pending *pending = add_pending(senders, host, message_compress(&batch->base));
    const Pfleet__SampleSeries *series = batch->samples[0];

    for (size_t row = 0; row < series->n_count; row++) {
        pending->samples += series->count[row];
        pending->weight += series->weight[row];
    }
    pending->envelope.body_case = PFLEET__ENVELOPE__BODY_BATCH;
    pending->envelope.batch = binary_data(pending->bytes);
    return transmit(senders, pending, error);
}

// Takes what has come, waiting a short while at most.
static bool serve(Senders *senders, int64_t deadline_ns, GError **error)
{
    struct epoll_event events[256];
    int count = epoll_wait(senders->epoll_fd, events, G_N_ELEMENTS(events),
                           clock_timeout_ms(MIN(deadline_ns, clock_monotonic_ns() + RETRY_NS)));
    int64_t now_ns = clock_monotonic_ns();

    for (int i = 0; i < count; i++) {
        if (!take_answers(senders, events[i].data.ptr, error)) {
            return false;
        }
    }
    for (Pending *due; (due = g_queue_peek_head(&senders->refused)) && due->retry_ns <= now_ns;) {
        if (!transmit(senders, g_queue_pop_head(&senders->refused), error)) {
            return false;
        }
    }
    if (g_hash_table_size(senders->pending) > 0 && now_ns - senders->progress_ns > PATIENCE_NS) {
        return fail(error, ERROR_FAILED, "the aggregator has acknowledged nothing for %s",
                    duration_format(PATIENCE_NS).text);
    }
    return true;
}

bool senders_drain(Senders *senders, unsigned in_flight_max, GError **error)
{
    while (g_hash_table_size(senders->pending) > in_flight_max) {
        if (!serve(senders, INT64_MAX, error)) {
            return false;
        }
    }
    return true;
}

bool senders_idle(Senders *senders, int64_t deadline_ns, GError **error)
{
    do {
        if (!serve(senders, deadline_ns, error)) {
            return false;
        }
    } while (clock_monotonic_ns() < deadline_ns);
    return true;
}

static bool add_socket(Senders *senders, const KeyFile *key, const char *endpoint, GError **error)
{
    void *socket = socket_new(senders->context, ZMQ_DEALER);
    struct epoll_event event = {EPOLLIN, {.ptr = socket}};
    int fd = -1;

    if (socket == NULL) {
        return fail_errno(error, "cannot open socket %u", senders->sockets->len + 1);
    }
    g_ptr_array_add(senders->sockets, socket);
    socket_set(socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    socket_set(socket, ZMQ_RECONNECT_IVL, -1);
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, &key->server_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, &key->own.public_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, &key->own.secret_key, sizeof(CurveKey));
    if (zmq_connect(socket, endpoint) != 0 ||
        zmq_getsockopt(socket, ZMQ_FD, &fd, &(size_t){sizeof fd}) != 0 ||
        epoll_ctl(senders->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0) {
        return fail_errno(error, "cannot connect to %s", endpoint);
    }
    return true;
}

// Each socket takes two descriptors.
static bool raise_descriptor_limit(uint32_t hosts, GError **error)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, 2 * hosts + 64);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           fail(error, ERROR_FAILED, "%u hosts need %ju descriptors\nhint: raise `ulimit -Hn`",
                hosts, (uintmax_t)limit.rlim_cur);
}

Senders *senders_open(const KeyFile *key, const Load *load, uint32_t hosts, GError **error)
{
    g_auto(GStrv) endpoints = address_resolve(&key->servers.items[0], error);

    if (endpoints == NULL || !raise_descriptor_limit(hosts, error)) {
        return NULL;
    }
    g_autoptr(Senders) senders = g_new0(Senders, 1);
    senders->context = zmq_ctx_new();
    senders->sockets = g_ptr_array_new();
    senders->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    senders->pending = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pending_free);
    senders->totals.ack_ns = g_array_new(false, false, sizeof(int64_t));
    zmq_ctx_set(senders->context, ZMQ_MAX_SOCKETS, (int)hosts);
    for (uint32_t host = 0; host < hosts; host++) {
        if (!add_socket(senders, key, endpoints[0], error) ||
            !send_hello(senders, host, load_host_name(load, host).text, error) ||
            !senders_drain(senders, HELLOS_IN_FLIGHT_MAX, error)) {
            return NULL;
        }
    }
    return senders_drain(senders, 0, error) ? g_steal_pointer(&senders) : NULL;
}
