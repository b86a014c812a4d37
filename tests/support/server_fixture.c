#include "tests/support/server_fixture.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"

static void die_with_parent(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void fleet_start(Fleet *fleet)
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

int fleet_stop(Fleet *fleet, int signal)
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

void fleet_set_up(Fleet *fleet, const void *unused)
{
    *fleet = (Fleet){fixture_path("state"), .arena = arena_new()};
    fleet_start(fleet);
}

void fleet_tear_down(Fleet *fleet, const void *unused)
{
    g_assert_cmpint(fleet_stop(fleet, SIGTERM), ==, 0);
    arena_free(fleet->arena);
    g_free(fleet->state);
}

KeyFile stranger_key(const Fleet *fleet)
{
    KeyPair server;

    g_assert_true(keyring_server_keys(fleet->state, &server, NULL));
    return (KeyFile){{1, {keyring_address(fleet->state)}}, server.public_key, key_pair_generate()};
}

Link *connect_as(const Fleet *fleet, const char *name, Role role, const char *hosts)
{
    KeyFile key = stranger_key(fleet);
    Grant grant = {(char *)name, key.own.public_key, role, (char *)hosts};
    g_autoptr(GError) error = NULL;

    g_assert_true(keyring_add(fleet->state, &grant, NULL));
    Link *link = link_open(&key, &error);
    g_assert_no_error(error);
    return link;
}

Pfleet__Envelope *envelope_new(Fleet *fleet, Pfleet__Envelope__BodyCase body)
{
    static uint64_t last_id;
    Pfleet__Envelope *envelope = MESSAGE_NEW(fleet->arena, envelope);

    envelope->request_id = ++last_id;
    envelope->body_case = body;
    return envelope;
}

Pfleet__Envelope *hello(Fleet *fleet, const char *host)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_HELLO);

    envelope->hello = MESSAGE_NEW(fleet->arena, hello);
    envelope->hello->host = (ProtobufCBinaryData){strlen(host), (uint8_t *)host};
    return envelope;
}

Pfleet__Envelope *batch_at(Fleet *fleet, int64_t start_ns, const char *host, size_t functions)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_BATCH);
    g_autoptr(BatchBuilder) builder = batch_builder_new(&(HostMetadata){host}, start_ns, 1);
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

Pfleet__Envelope *batch(Fleet *fleet, const char *host, size_t functions)
{
    return batch_at(fleet, clock_wall_ns(), host, functions);
}

Pfleet__Envelope *query(Fleet *fleet, const char *words)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_QUERY);

    envelope->query = fixture_query(fleet->arena, PFLEET__VIEW__ROWS, words);
    return envelope;
}

Pfleet__Envelope *page_at(Fleet *fleet, const Pfleet__Envelope *asked, uint64_t offset)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_PAGE_AT);

    envelope->request_id = asked->request_id;
    envelope->page_at = offset;
    return envelope;
}

Pfleet__Envelope *retire(Fleet *fleet, const char *glob)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_RETIRE);

    envelope->retire = MESSAGE_NEW(fleet->arena, retire);
    MESSAGE_APPEND(fleet->arena, envelope->retire, globs, (char *)glob);
    return envelope;
}

Pfleet__Envelope *deletion(Fleet *fleet, const char *glob, bool confirmed)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_DELETE);

    envelope->delete_ = MESSAGE_NEW(fleet->arena, delete);
    envelope->delete_->confirmed = confirmed;
    MESSAGE_APPEND(fleet->arena, envelope->delete_, globs, (char *)glob);
    return envelope;
}

Pfleet__Envelope *cancel(Fleet *fleet, const Pfleet__Envelope *asked)
{
    Pfleet__Envelope *envelope = envelope_new(fleet, PFLEET__ENVELOPE__BODY_CANCEL);

    envelope->cancel = asked->request_id;
    return envelope;
}

Pfleet__Envelope *next_answer(Fleet *fleet, Link *link)
{
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    Pfleet__Envelope *answer = NULL;

    do {
        g_assert_true(link_receive(link, -1, deadline_ns, fleet->arena, &answer, NULL));
        g_assert_nonnull(answer);
    } while (answer->body_case == PFLEET__ENVELOPE__BODY_PROGRESS);
    return answer;
}

Pfleet__Envelope *exchange(Fleet *fleet, Link *link, Pfleet__Envelope *request)
{
    g_assert_true(link_send(link, request, NULL));
    Pfleet__Envelope *answer = next_answer(fleet, link);
    g_assert_cmpuint(answer->request_id, ==, request->request_id);
    return answer;
}

const char *describe(const Pfleet__Envelope *answer)
{
    static const char *const reasons[] = {"later", "never", "denied", "misuse", "no data"};

    return answer->body_case == PFLEET__ENVELOPE__BODY_REFUSAL   ? reasons[answer->refusal->reason]
           : answer->body_case == PFLEET__ENVELOPE__BODY_ACK     ? "ack"
           : answer->body_case == PFLEET__ENVELOPE__BODY_RETIRED ? "retired"
           : answer->body_case == PFLEET__ENVELOPE__BODY_DELETED ? "deleted"
                                                                 : "page";
}

const char *outcome(Fleet *fleet, Link *link, Pfleet__Envelope *request)
{
    return describe(exchange(fleet, link, request));
}

Pfleet__Reply *fetch(Fleet *fleet, Link *link, const char *words, size_t *page_count)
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
