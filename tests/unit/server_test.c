// The real pfleet-aggregator, on a loopback port of its own choosing.
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "proto/keyring.h"
#include "proto/socket.h"
#include "proto/transport.h"
#include "tests/support/store_fixture.h"

#define PATIENCE_NS (30 * NS_PER_SECOND)

typedef struct {
    char *state;
    GPid pid;
    FILE *log;
    Arena *arena;
} Fleet;

static void die_with_parent(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void start(Fleet *fleet)
{
    char *argv[] = {AGGREGATOR_PATH, "--state", fleet->state, "--listen", "127.0.0.1:0", NULL};
    char line[256];
    int log_fd = -1;

    g_assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                           die_with_parent, NULL, &fleet->pid, NULL, NULL, &log_fd,
                                           NULL));
    fleet->log = fdopen(log_fd, "r");
    g_assert_nonnull(fgets(line, sizeof line, fleet->log));
    g_assert_cmpstr(line, ==,
                    arena_printf(fleet->arena, "pfleet-aggregator: listening on 127.0.0.1:%u\n",
                                 keyring_address(fleet->state).port));
}

// Gives the wait status.
static int stop(Fleet *fleet, int signal)
{
    char line[1024];
    int status = 0;

    kill(fleet->pid, signal);
    while (fgets(line, sizeof line, fleet->log) != NULL) {
        g_test_message("%s", g_strchomp(line));
    }
    fclose(fleet->log);
    waitpid(fleet->pid, &status, 0);
    return status;
}

static void fleet_set_up(Fleet *fleet, const void *unused)
{
    *fleet = (Fleet){fixture_path("state"), .arena = arena_new()};
    start(fleet);
}

static void fleet_tear_down(Fleet *fleet, const void *unused)
{
    g_assert_cmpint(stop(fleet, SIGTERM), ==, 0);
    arena_free(fleet->arena);
    g_free(fleet->state);
}

static KeyFile stranger_key(const Fleet *fleet)
{
    KeyPair server;

    g_assert_true(keyring_server_keys(fleet->state, &server, NULL));
    return (KeyFile){{1, {keyring_address(fleet->state)}}, server.public_key, key_pair_generate()};
}

static Link *connect_as(const Fleet *fleet, const char *name, Role role, const char *hosts)
{
    KeyFile key = stranger_key(fleet);
    Grant grant = {(char *)name, key.own.public_key, role, (char *)hosts};
    g_autoptr(GError) error = NULL;

    g_assert_true(keyring_add(fleet->state, &grant, NULL));
    Link *link = link_open(&key, &error);
    g_assert_no_error(error);
    return link;
}

static Pfleet__Envelope *envelope_new(Fleet *fleet, Pfleet__Envelope__BodyCase body)
{
    static uint64_t last_id;
    Pfleet__Envelope *envelope = MESSAGE_NEW(fleet->arena, envelope);

    envelope->request_id = ++last_id;
    envelope->body_case = body;
    return envelope;
}

static Pfleet__Envelope *hello(Fleet *fleet, const char *host)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_HELLO);

    envelope->hello = MESSAGE_NEW(fleet->arena, hello);
    envelope->hello->host = (ProtobufCBinaryData){strlen(host), (uint8_t *)host};
    return envelope;
}

// A batch with a sample in each of so many functions of long random names.
static Pfleet__Envelope *batch_at(Fleet *fleet, int64_t start_ns, const char *host,
                                  size_t functions)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_BATCH);
    g_autoptr(BatchBuilder) builder = batch_builder_new(&(HostFacts){host}, start_ns, 1);
    uint32_t series = batch_add_series(builder, "cpu-clock", "ns", 0);
    char name[1000] = "";

    for (size_t i = 0; i < functions; i++) {
        for (size_t j = 0; j < sizeof name - 1; j++) {
            name[j] = (char)g_test_rand_int_range('A', 'z');
        }
        fixture_samples(builder, series, name, 1, 1);
    }
    g_autoptr(GBytes) frame = message_compress(&batch_builder_finish(builder)->base);
    envelope->batch.len = g_bytes_get_size(frame);
    envelope->batch.data =
        (uint8_t *)arena_copy(fleet->arena, g_bytes_get_data(frame, NULL), envelope->batch.len);
    return envelope;
}

static Pfleet__Envelope *batch(Fleet *fleet, const char *host, size_t functions)
{
    return batch_at(fleet, clock_wall_ns(), host, functions);
}

static Pfleet__Envelope *query(Fleet *fleet, const char *words)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_QUERY);

    envelope->query = fixture_query(fleet->arena, PFLEET__VIEW__ROWS, words);
    return envelope;
}

static Pfleet__Envelope *page_at(Fleet *fleet, const Pfleet__Envelope *asked, uint64_t offset)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_PAGE_AT);

    envelope->request_id = asked->request_id;
    envelope->page_at = offset;
    return envelope;
}

static Pfleet__Envelope *retire(Fleet *fleet, const char *glob)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_RETIRE);

    envelope->retire = MESSAGE_NEW(fleet->arena, retire);
    MESSAGE_APPEND(fleet->arena, envelope->retire, globs, (char *)glob);
    return envelope;
}

static Pfleet__Envelope *deletion(Fleet *fleet, const char *glob, bool confirmed)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_DELETE);

    envelope->delete_ = MESSAGE_NEW(fleet->arena, delete);
    envelope->delete_->confirmed = confirmed;
    MESSAGE_APPEND(fleet->arena, envelope->delete_, globs, (char *)glob);
    return envelope;
}

static Pfleet__Envelope *cancel(Fleet *fleet, const Pfleet__Envelope *asked)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_CANCEL);

    envelope->cancel = asked->request_id;
    return envelope;
}

static Pfleet__Envelope *next_answer(Fleet *fleet, Link *link)
{
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    Pfleet__Envelope *answer = NULL;

    do {
        g_assert_true(link_receive(link, -1, deadline_ns, fleet->arena, &answer, NULL));
        g_assert_nonnull(answer);
    } while (answer->body_case == PFLEET__ENVELOPE__BODY_PROGRESS);
    return answer;
}

static Pfleet__Envelope *exchange(Fleet *fleet, Link *link, Pfleet__Envelope *request)
{
    g_assert_true(link_send(link, request, NULL));
    Pfleet__Envelope *answer = next_answer(fleet, link);
    g_assert_cmpuint(answer->request_id, ==, request->request_id);
    return answer;
}

static const char *describe(const Pfleet__Envelope *answer)
{
    static const char *const reasons[] = {"later", "never", "denied", "misuse", "no data"};

    return answer->body_case == PFLEET__ENVELOPE__BODY_REFUSAL   ? reasons[answer->refusal->reason]
           : answer->body_case == PFLEET__ENVELOPE__BODY_ACK     ? "ack"
           : answer->body_case == PFLEET__ENVELOPE__BODY_RETIRED ? "retired"
           : answer->body_case == PFLEET__ENVELOPE__BODY_DELETED ? "deleted"
                                                                 : "page";
}

static const char *outcome(Fleet *fleet, Link *link, Pfleet__Envelope *request)
{
    return describe(exchange(fleet, link, request));
}

static Pfleet__Reply *fetch(Fleet *fleet, Link *link, const char *words, size_t *page_count)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    Pfleet__Envelope *request = query(fleet, words);

    for (*page_count = 1;; ++*page_count) {
        const Pfleet__Envelope *answer = exchange(fleet, link, request);
        g_assert_cmpint(answer->body_case, ==, PFLEET__ENVELOPE__BODY_PAGE);
        g_byte_array_append(frame, answer->page->data.data, (unsigned)answer->page->data.len);
        if (answer->page->last) {
            return message_decompress(fleet->arena, &pfleet__reply__descriptor, frame->data,
                                      frame->len, REPLY_SIZE_MAX, NULL);
        }
        request = page_at(fleet, request, frame->len);
    }
}

static void assert_outcomes(Fleet *fleet, Link *link, const char *expected)
{
    Pfleet__Envelope *requests[] = {
        hello(fleet, ""),
        hello(fleet, "web1"),
        batch(fleet, "web1", 1),
        query(fleet, ""),
        page_at(fleet, query(fleet, ""), 0),
        cancel(fleet, query(fleet, "")),
        retire(fleet, "web1"),
        deletion(fleet, "web1", false),
        deletion(fleet, "db1", true),
    };
    const char *outcomes[G_N_ELEMENTS(requests) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        outcomes[i] = outcome(fleet, link, requests[i]);
    }
    g_autofree char *actual = g_strjoinv(" ", (char **)outcomes);
    g_assert_cmpstr(actual, ==, expected);
}

// A request that is sent more than 5 s after must be refused, however slow this test is.
static void revoke_and_await(Fleet *fleet, Link *link, const char *name)
{
    g_assert_true(keyring_revoke(fleet->state, name, NULL));
    int64_t deadline_ns = clock_monotonic_ns() + 5 * NS_PER_SECOND;

    while (clock_monotonic_ns() < deadline_ns &&
           g_str_equal(outcome(fleet, link, hello(fleet, "")), "ack")) {
        g_usleep(10000);
    }
}

static void roles_limit_requests(Fleet *fleet, const void *unused)
{
    static const char *const expected[] = {
        [ROLE_AGENT] = "ack ack ack denied denied denied denied denied denied",
        [ROLE_READER] = "ack denied denied page later ack denied denied denied",
        [ROLE_OPERATOR] = "ack ack ack page later ack retired deleted deleted",
    };

    for (Role role = ROLE_AGENT; role <= ROLE_OPERATOR; role++) {
        g_autoptr(Link) link = connect_as(fleet, role_name(role), role, NULL);
        assert_outcomes(fleet, link, expected[role]);
        revoke_and_await(fleet, link, role_name(role));
        assert_outcomes(fleet, link,
                        "denied denied denied denied denied denied denied denied denied");
    }
}

static void keys_limit_host_names(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) link = connect_as(fleet, "web", ROLE_AGENT, "web*,cache1");

    g_assert_cmpstr(outcome(fleet, link, hello(fleet, "cache1")), ==, "ack");
    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "web7", 1)), ==, "ack");
    g_assert_cmpstr(outcome(fleet, link, hello(fleet, "db1")), ==, "denied");
    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "db1", 1)), ==, "denied");
}

static void unknown_and_revoked_keys_are_refused(Fleet *fleet, const void *unused)
{
    KeyFile stranger = stranger_key(fleet);
    g_autoptr(Link) link = connect_as(fleet, "web", ROLE_AGENT, NULL);
    g_autoptr(GError) error = NULL;

    g_assert_null(link_open(&stranger, &error));
    fixture_assert_error(error, ERROR_DENIED, "*refused this key*");
    g_clear_error(&error);
    stranger.server_key = key_pair_generate().public_key;
    g_assert_null(link_open(&stranger, &error));
    fixture_assert_error(error, ERROR_DENIED, "*probably not the aggregator*");

    g_assert_true(keyring_revoke(fleet->state, "web", NULL));
    int64_t deadline_ns = clock_monotonic_ns() + NS_PER_SECOND;
    while (clock_monotonic_ns() < deadline_ns &&
           g_str_equal(outcome(fleet, link, hello(fleet, "web1")), "ack")) {
        g_usleep(10000);
    }
    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "web1", 1)), ==, "denied");
}

// A socket as Link would make it, for peers that Link is too well-behaved to be.
static void *raw_peer(const Fleet *fleet, void *context, const KeyFile *key)
{
    void *socket = zmq_socket(context, ZMQ_DEALER);

    zmq_setsockopt(socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_RCVHWM, &(int){1}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &(int){PATIENCE_NS / NS_PER_MS}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, &key->server_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, &key->own.public_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, &key->own.secret_key, sizeof(CurveKey));
    Short endpoint = short_printf("tcp://127.0.0.1:%u", keyring_address(fleet->state).port);
    g_assert_cmpint(zmq_connect(socket, endpoint.text), ==, 0);
    return socket;
}

static int tcp_peer(const Fleet *fleet, const void *bytes, size_t size)
{
    struct sockaddr_in address = {
        AF_INET, htons(keyring_address(fleet->state).port), {htonl(INADDR_LOOPBACK)}};
    struct timeval patience = {PATIENCE_NS / NS_PER_SECOND};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    g_assert_cmpint(connect(fd, (struct sockaddr *)&address, sizeof address), ==, 0);
    g_assert_cmpint(send(fd, bytes, size, MSG_NOSIGNAL), ==, (ssize_t)size);
    return fd;
}

// A greeting of ZMTP 3.0 for each mechanism, and one of 1.0, which has none. Then a batch.
static void peers_without_curve_are_cut_off(Fleet *fleet, const void *unused)
{
    static const struct {
        char bytes[64];
        size_t size;
    } greetings[] = {
        {"\xff\0\0\0\0\0\0\0\1\x7f\3\0NULL", 64},
        {"\xff\0\0\0\0\0\0\0\1\x7f\3\0PLAIN", 64},
        {"\1\0", 2},
    };
    g_autoptr(Link) reader = connect_as(fleet, "me", ROLE_READER, NULL);
    g_autoptr(GBytes) request = message_pack(&batch(fleet, "web1", 0)->base);
    size_t size = 0;
    const void *bytes = g_bytes_get_data(request, &size);

    g_assert_cmpuint(size, <, 254);
    for (size_t i = 0; i < G_N_ELEMENTS(greetings); i++) {
        auto_fd fd = tcp_peer(fleet, greetings[i].bytes, greetings[i].size);
        uint8_t old_head[] = {(uint8_t)(size + 1), 0};
        uint8_t new_head[] = {0, (uint8_t)size};
        char answer[256];
        ssize_t count = 0;
        send(fd, greetings[i].size == 2 ? old_head : new_head, 2, MSG_NOSIGNAL);
        send(fd, bytes, size, MSG_NOSIGNAL);
        while ((count = read(fd, answer, sizeof answer)) > 0) {
        }
        g_assert_true(count == 0 || errno == ECONNRESET);
    }
    const Pfleet__Envelope *answer = exchange(fleet, reader, query(fleet, ""));
    g_assert_true(g_str_has_prefix(answer->refusal->message, "there is no data yet"));
}

// The honest peer is served in every round, while the others stay connected and keep at it.
static void bad_peers_stall_no_other(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) honest = connect_as(fleet, "honest", ROLE_OPERATOR, NULL);
    KeyFile key = stranger_key(fleet);
    Grant grant = {"rude", key.own.public_key, ROLE_OPERATOR};
    void *context = zmq_ctx_new();

    g_assert_true(keyring_add(fleet->state, &grant, NULL));
    g_assert_cmpstr(outcome(fleet, honest, batch(fleet, "web1", 500)), ==, "ack");
    G_GNUC_UNUSED auto_fd mute = tcp_peer(fleet, "", 0);
    G_GNUC_UNUSED auto_fd half_open = tcp_peer(fleet, "\xff\0\0\0\0\0\0\0\1\x7f\3\0CUR", 15);
    void *deaf = raw_peer(fleet, context, &key);
    void *babbler = raw_peer(fleet, context, &key);
    g_assert_cmpint(zmq_send(babbler, "\xff", 1, 0), ==, 1);
    g_assert_cmpint(zmq_recv(babbler, NULL, 0, 0), >, 0);

    for (int round = 0; round < 10; round++) {
        g_autoptr(Link) newcomer =
            connect_as(fleet, short_printf("new%d", round).text, ROLE_AGENT, NULL);
        for (int i = 0; i < 200; i++) {
            socket_send(deaf, i % 2 == 0 ? query(fleet, "key=sym") : batch(fleet, "web2", 1));
            zmq_send(babbler, "\xff\xff\xff", 3, ZMQ_DONTWAIT);
        }
        g_assert_cmpstr(outcome(fleet, honest, query(fleet, "")), ==, "page");
        g_assert_cmpstr(outcome(fleet, newcomer, batch(fleet, "web3", 1)), ==, "ack");
    }
    zmq_close(babbler);
    zmq_close(deaf);
    zmq_ctx_term(context);
}

static void bad_requests_are_refused(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) link = connect_as(fleet, "me", ROLE_OPERATOR, NULL);
    Pfleet__Envelope *cut_short = batch(fleet, "web1", 1);

    cut_short->batch.len /= 2;
    g_assert_cmpstr(outcome(fleet, link, cut_short), ==, "never");
    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "", 1)), ==, "never");
    g_assert_cmpstr(outcome(fleet, link, envelope_new(fleet, 0)), ==, "never");
    g_assert_cmpstr(outcome(fleet, link, query(fleet, "key=colour")), ==, "misuse");
    g_assert_cmpstr(outcome(fleet, link, query(fleet, "")), ==, "no data");
}

// They are sent at once, just after a commit, so that they share the next.
static void a_refused_batch_spares_its_group(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) link = connect_as(fleet, "web", ROLE_OPERATOR, "web*");
    const int64_t now_ns = clock_wall_ns();
    const struct {
        Pfleet__Envelope *request;
        const char *outcome;
    } cases[] = {
        {batch(fleet, "web1", 2), "ack"},
        {batch(fleet, "", 100), "never"},
        {batch(fleet, "db1", 100), "denied"},
        {batch_at(fleet, now_ns + 25 * NS_PER_HOUR, "web1", 100), "never"},
        {batch_at(fleet, now_ns + 23 * NS_PER_HOUR, "web3", 0), "ack"},
        {batch(fleet, "web2", 4), "ack"},
    };
    g_autoptr(GHashTable) outcomes = g_hash_table_new(g_int64_hash, g_int64_equal);

    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "web1", 1)), ==, "ack");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_true(link_send(link, cases[i].request, NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pfleet__Envelope *answer = next_answer(fleet, link);
        g_hash_table_insert(outcomes, &answer->request_id, (char *)describe(answer));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpstr(g_hash_table_lookup(outcomes, &cases[i].request->request_id), ==,
                        cases[i].outcome);
    }
    g_assert_cmpuint(fetch(fleet, link, "", &(size_t){0})->profiles[0]->total->samples, ==, 7);
}

// Each of the long names is tried against hundreds of globs.
static Pfleet__Envelope *start_slow_query(Fleet *fleet, Link *link)
{
    Pfleet__Envelope *request = query(fleet, "");

    for (int i = 0; i < 500; i++) {
        MESSAGE_APPEND(fleet->arena, request->query, focus, arena_printf(fleet->arena, "*-%d*", i));
    }
    g_assert_true(link_send(link, request, NULL));
    return request;
}

static void assert_in_progress(Fleet *fleet, Link *link)
{
    Pfleet__Envelope *news = NULL;

    link_receive(link, -1, clock_monotonic_ns() + PATIENCE_NS, fleet->arena, &news, NULL);
    g_assert_nonnull(news);
    g_assert_cmpint(news->body_case, ==, PFLEET__ENVELOPE__BODY_PROGRESS);
}

static void assert_cancels(Fleet *fleet, Link *link, const Pfleet__Envelope *asked)
{
    int64_t start_ns = clock_monotonic_ns();

    g_assert_cmpstr(outcome(fleet, link, cancel(fleet, asked)), ==, "ack");
    const Pfleet__Envelope *answer = next_answer(fleet, link);
    g_assert_cmpuint(answer->request_id, ==, asked->request_id);
    g_assert_cmpstr(describe(answer), ==, "later");
    g_assert_nonnull(strstr(answer->refusal->message, "cancelled"));
    g_assert_cmpint(clock_monotonic_ns() - start_ns, <, 10 * NS_PER_SECOND);
}

// Two connections keep all four workers busy, so the query of a third waits.
static void only_its_own_connection_cancels_a_query(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) first = connect_as(fleet, "first", ROLE_OPERATOR, NULL);
    g_autoptr(Link) second = connect_as(fleet, "second", ROLE_READER, NULL);
    g_autoptr(Link) third = connect_as(fleet, "third", ROLE_READER, NULL);

    for (char host[] = "a"; host[0] <= 'z'; host[0]++) {
        g_assert_cmpstr(outcome(fleet, first, batch(fleet, host, 200)), ==, "ack");
    }
    const Pfleet__Envelope *running = start_slow_query(fleet, first);
    start_slow_query(fleet, first);
    start_slow_query(fleet, second);
    start_slow_query(fleet, second);
    assert_in_progress(fleet, second);
    g_assert_cmpstr(outcome(fleet, third, cancel(fleet, running)), ==, "ack");

    const Pfleet__Envelope *waiting = start_slow_query(fleet, third);
    assert_in_progress(fleet, third);
    assert_cancels(fleet, third, waiting);
    assert_cancels(fleet, first, running);
    g_assert_cmpstr(outcome(fleet, third, query(fleet, "")), ==, "page");
}

static void acked_batches_survive_and_count_once(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) before = connect_as(fleet, "before", ROLE_AGENT, NULL);
    Pfleet__Envelope *repeated = batch(fleet, "web1", 3);
    KeyFile key = stranger_key(fleet);
    Pfleet__Envelope *answer = NULL;
    g_autoptr(GError) error = NULL;
    size_t pages = 0;

    g_assert_cmpstr(outcome(fleet, before, repeated), ==, "ack");
    g_assert_cmpstr(outcome(fleet, before, repeated), ==, "ack");
    g_assert_cmpstr(outcome(fleet, before, batch(fleet, "web1", 4)), ==, "ack");
    stop(fleet, SIGKILL);
    g_assert_false(
        link_receive(before, -1, clock_monotonic_ns() + PATIENCE_NS, fleet->arena, &answer, NULL));
    g_assert_null(link_open(&key, &error));
    fixture_assert_error(error, ERROR_FAILED, "cannot reach *connection was refused*");

    start(fleet);
    g_autoptr(Link) after = connect_as(fleet, "after", ROLE_OPERATOR, NULL);
    g_assert_cmpstr(outcome(fleet, after, repeated), ==, "ack");
    g_assert_cmpuint(fetch(fleet, after, "", &pages)->profiles[0]->total->samples, ==, 7);
}

static void large_replies_come_in_pages(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) link = connect_as(fleet, "me", ROLE_OPERATOR, NULL);
    g_autoptr(Link) other = connect_as(fleet, "other", ROLE_READER, NULL);
    Pfleet__Envelope *abandoned = query(fleet, "key=sym");
    size_t pages = 0;

    g_assert_cmpstr(outcome(fleet, link, batch(fleet, "web1", 3500)), ==, "ack");
    g_assert_cmpuint(fetch(fleet, link, "key=sym", &pages)->profiles[0]->n_rows, ==, 3500);
    g_assert_cmpuint(pages, ==, 3);

    g_assert_cmpstr(outcome(fleet, link, abandoned), ==, "page");
    g_assert_cmpstr(outcome(fleet, other, page_at(fleet, abandoned, MIB)), ==, "later");
    g_assert_cmpstr(outcome(fleet, link, page_at(fleet, abandoned, GIB)), ==, "never");
    g_assert_cmpstr(outcome(fleet, link, cancel(fleet, abandoned)), ==, "ack");
    g_assert_cmpstr(outcome(fleet, link, page_at(fleet, abandoned, MIB)), ==, "later");
}

static void the_live_file_can_be_read(Fleet *fleet, const void *unused)
{
    g_autofree char *path = g_build_filename(fleet->state, "fleet.db", NULL);
    g_autoptr(Store) store = store_open(path, STORE_READ, NULL);
    g_autoptr(Link) link = connect_as(fleet, "web", ROLE_AGENT, NULL);

    for (uint64_t sent = 1; sent <= 3; sent++) {
        g_assert_cmpstr(outcome(fleet, link, batch(fleet, "web1", 1)), ==, "ack");
        const Pfleet__Reply *reply = fixture_reply(store, fleet->arena, PFLEET__VIEW__ROWS, "");
        g_assert_cmpuint(reply->profiles[0]->total->samples, ==, sent);
    }
    g_assert_cmpint(directory_lock(fleet->state, NULL), ==, -1);
}

static void add(const char *name, void (*test)(Fleet *fleet, const void *unused))
{
    g_test_add(short_printf("/server/%s", name).text, Fleet, NULL, fleet_set_up, test,
               fleet_tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("roles-limit-requests", roles_limit_requests);
    add("keys-limit-host-names", keys_limit_host_names);
    add("unknown-and-revoked-keys-are-refused", unknown_and_revoked_keys_are_refused);
    add("peers-without-curve-are-cut-off", peers_without_curve_are_cut_off);
    add("bad-peers-stall-no-other", bad_peers_stall_no_other);
    add("bad-requests-are-refused", bad_requests_are_refused);
    add("a-refused-batch-spares-its-group", a_refused_batch_spares_its_group);
    add("only-its-own-connection-cancels-a-query", only_its_own_connection_cancels_a_query);
    add("acked-batches-survive-and-count-once", acked_batches_survive_and_count_once);
    add("large-replies-come-in-pages", large_replies_come_in_pages);
    add("the-live-file-can-be-read", the_live_file_can_be_read);
    return g_test_run();
}
