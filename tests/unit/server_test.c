// What the aggregator answers over its socket, to good peers and to bad ones.
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "tests/support/server_fixture.h"
#include "transport/socket.h"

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
    ShortText endpoint = short_printf("tcp://127.0.0.1:%u", keyring_address(fleet->state).port);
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

// Eight slow queries are more than there are threads. None of them may be answered before the
// light ones are, since they all run until they are cancelled.
static void light_queries_pass_heavy_ones(Fleet *fleet, const void *unused)
{
    g_autoptr(Link) light = connect_as(fleet, "light", ROLE_OPERATOR, NULL);
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func((GDestroyNotify)link_close);
    const Pfleet__Envelope *slow[8];
    Pfleet__Envelope *hosts = query(fleet, "");

    for (char host[] = "a"; host[0] <= 'z'; host[0]++) {
        g_assert_cmpstr(outcome(fleet, light, batch(fleet, host, 200)), ==, "ack");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++) {
        g_ptr_array_add(links, connect_as(fleet, short_printf("r%zu", i).text, ROLE_READER, NULL));
        slow[i] = start_slow_query(fleet, links->pdata[i]);
    }
    assert_in_progress(fleet, links->pdata[G_N_ELEMENTS(slow) - 1]);
    hosts->query->view = PFLEET__VIEW__HOSTS;
    g_assert_cmpstr(outcome(fleet, light, hosts), ==, "page");
    g_assert_cmpstr(outcome(fleet, light, query(fleet, "key=sym top=3")), ==, "page");
    for (size_t i = 0; i < G_N_ELEMENTS(slow); i++) {
        assert_cancels(fleet, links->pdata[i], slow[i]);
    }
}

// Two connections keep four workers busy, so the slow query of a third waits.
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
    fleet_stop(fleet, SIGKILL);
    g_assert_false(
        link_receive(before, -1, clock_monotonic_ns() + PATIENCE_NS, fleet->arena, &answer, NULL));
    g_assert_null(link_open(&key, &error));
    fixture_assert_error(error, ERROR_FAILED, "cannot reach *connection was refused*");

    fleet_start(fleet);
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
    add("light-queries-pass-heavy-ones", light_queries_pass_heavy_ones);
    add("acked-batches-survive-and-count-once", acked_batches_survive_and_count_once);
    add("large-replies-come-in-pages", large_replies_come_in_pages);
    add("the-live-file-can-be-read", the_live_file_can_be_read);
    return g_test_run();
}
