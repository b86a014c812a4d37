// How much may wait for the aggregator's writer: for a connection, for a key, and in all.
#include <sys/eventfd.h>

#include "aggregator/ingest/write_queue.h"
#include "base/error.h"
#include "base/files.h"
#include "tests/support/store_fixture.h"

// With what is kept beside it, 8 of these fit in 64 MiB and a ninth does not.
#define FRAME_BYTES (8 * MIB - 4 * KIB)

typedef struct {
    Write write;
    GAsyncQueue *has_begun;
    GAsyncQueue *may_end;
} Blocker;

static bool block(Write *write, Store *store, GError **error)
{
    g_async_queue_push(((Blocker *)write)->has_begun, write);
    g_async_queue_pop(((Blocker *)write)->may_end);
    return true;
}

static void do_nothing(Write *write)
{
}

static bool admit_nobody(void *context, const CurveKey *key, const char *peer_address)
{
    return false;
}

// Sends batches on a connection until one is refused, and returns how many were taken.
static int fill(WriteQueue *queue, Listener *listener, uint8_t key, uint8_t connection)
{
    g_autofree uint8_t *bytes = g_malloc0(FRAME_BYTES);
    g_autoptr(GError) error = NULL;
    PendingRequest request = {listener, {.route_size = 1, .route = {connection}}};
    int taken = 0;

    memset(&request.peer.key, key, sizeof request.peer.key);
    while (write_queue_add_batch(queue, &request, &(Grant){.name = "agent"},
                                 (ProtobufCBinaryData){FRAME_BYTES, bytes}, &error)) {
        taken++;
    }
    fixture_assert_error(error, ERROR_FAILED, "too many batches are waiting*\nhint: *");
    return taken;
}

static void each_limit_leaves_room_for_others(void)
{
    g_autofree char *path = fixture_path("fleet.db");
    KeyPair keys = key_pair_generate();
    Address address;

    g_assert_true(address_parse("127.0.0.1:0", &address, NULL));
    g_autoptr(Listener) listener = listener_open(&address, &keys, admit_nobody, NULL, NULL);
    g_autoptr(GAsyncQueue) has_begun = g_async_queue_new();
    g_autoptr(GAsyncQueue) may_end = g_async_queue_new();
    Blocker blocker = {{block, do_nothing}, has_begun, may_end};
    auto_fd done_fd = eventfd(0, EFD_CLOEXEC);
    WriterThread *writer = writer_open(store_open(path, STORE_FLEET, NULL));
    WriteQueue *queue = write_queue_new(writer, NULL, NULL, done_fd);

    writer_submit_exclusive(writer, &blocker.write);
    g_async_queue_pop(has_begun);
    g_assert_cmpint(fill(queue, listener, 1, 1), ==, 8); // the connection has 64 MiB
    g_assert_cmpint(fill(queue, listener, 1, 2), ==, 8);
    g_assert_cmpint(fill(queue, listener, 1, 3), ==, 0); // the key has 128 MiB
    g_assert_cmpint(fill(queue, listener, 2, 4), ==, 8);
    g_assert_cmpint(fill(queue, listener, 3, 5), ==, 0); // all have 192 MiB

    g_async_queue_push(may_end, &blocker);
    for (eventfd_t finished = 0, more = 0; finished < 24; finished += more) {
        g_assert_cmpint(eventfd_read(done_fd, &more), ==, 0);
    }
    write_queue_deliver(queue);
    g_assert_cmpint(fill(queue, listener, 1, 1), ==, 8);
    writer_close(writer);
    write_queue_free(queue);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/backlog/each-limit-leaves-room-for-others",
                    each_limit_leaves_room_for_others);
    return g_test_run();
}
