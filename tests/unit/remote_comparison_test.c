// A diff against an aggregator: one query if it knows the view, and plain queries if it is of the
// release. The stand-in is a real listener in front of a real store.
#include "base/clock.h"
#include "base/error.h"
#include "client/source.h"
#include "query/compare/comparison.h"
#include "tests/support/store_fixture.h"
#include "transport/key_file.h"
#include "transport/transport.h"

typedef struct {
    bool knows_comparisons;
    Store *store;
    Listener *listener;
    unsigned query_count;
    atomic_bool is_over;
} StandIn;

static bool admit(void *context, const CurveKey *key, const char *peer_address)
{
    return true;
}

static void answer_query(StandIn *stand_in, const Request *request, Arena *arena)
{
    const Pfleet__Query *query = request->envelope->query;
    g_autoptr(GError) error = NULL;

    stand_in->query_count++;
    g_assert_cmpuint(request->envelope->version, ==, 1); // the release refuses any other
    if (view_is_comparison(query->view) && !stand_in->knows_comparisons) {
        // These are the release's words.
        error_set(&error, ERROR_USAGE, "view %u is unknown here\nhint: upgrade the aggregator",
                  (uint32_t)query->view);
        listener_refuse(stand_in->listener, &request->peer, request->envelope->request_id, error);
        return;
    }
    const Pfleet__Reply *reply =
        query_answer(stand_in->store, query, &(QuerySetting){0}, arena, &error);
    g_assert_no_error(error);
    g_autoptr(GBytes) frame = message_compress(&reply->base);
    Pfleet__Envelope *answer = MESSAGE_NEW(arena, envelope);

    answer->request_id = request->envelope->request_id;
    answer->body_case = PFLEET__ENVELOPE__BODY_PAGE;
    answer->page = MESSAGE_NEW(arena, page);
    answer->page->last = true;
    answer->page->data.data = (uint8_t *)g_bytes_get_data(frame, &answer->page->data.len);
    listener_send(stand_in->listener, &request->peer, answer);
}

static void *serve(void *context)
{
    StandIn *stand_in = context;

    while (!stand_in->is_over) {
        g_autoptr(Arena) arena = arena_new();
        Request request;
        listener_wait(stand_in->listener, (int[]){-1, -1}, clock_monotonic_ns() + 20 * NS_PER_MS);
        if (listener_receive(stand_in->listener, arena, &request)) {
            answer_query(stand_in, &request, arena);
        }
    }
    listener_close(stand_in->listener);
    return NULL;
}

// Returns the packed reply.
static GBytes *ask(StandIn *stand_in, const Pfleet__Query *query)
{
    KeyPair server = key_pair_generate();
    KeyFile key = {{1, {{"127.0.0.1"}}}, server.public_key, key_pair_generate()};
    g_autofree char *key_path = fixture_path("reader.key");
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;

    stand_in->listener = listener_open(&key.servers.items[0], &server, admit, NULL, NULL);
    g_assert_nonnull(stand_in->listener);
    g_autofree char *key_text = key_file_format(&key, "reader", "reader");
    g_assert_true(
        g_file_set_contents_full(key_path, key_text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    GThread *thread = g_thread_new("stand-in", serve, stand_in);
    g_autoptr(Source) source = source_open_aggregator(key_path, NULL, NULL, &error);
    g_assert_no_error(error);
    const Pfleet__Reply *reply = source_query(source, query, arena, &error);
    g_assert_no_error(error);
    stand_in->is_over = true;
    g_thread_join(thread);
    return message_pack(&reply->base);
}

static void both_aggregators_give_the_same_reply(const void *view)
{
    g_autofree char *path = fixture_path("fleet.db");
    g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Query *query = fixture_query(arena, GPOINTER_TO_INT(view), "key=sym since=10");

    for (int i = 0; i < 12; i++) {
        BatchBuilder *batch = fixture_batch(short_printf("web%d", i / 2).text, i % 2 == 0 ? 0 : 10);
        uint64_t count = i == 11 ? 3000 : 1000;
        fixture_series(batch, "cpu-clock", "main;work", count, count * NS_PER_MS);
        fixture_store(store, batch);
    }
    query->base_selection = MESSAGE_NEW(arena, base_selection);
    query->base_selection->until = query->since;

    StandIn present = {.knows_comparisons = true, .store = store};
    StandIn released = {.store = store};
    g_autoptr(GBytes) from_present = ask(&present, query);
    g_autoptr(GBytes) from_released = ask(&released, query);
    g_assert_cmpuint(present.query_count, ==, 1);
    g_assert_cmpuint(released.query_count, >, 2);
    g_assert_true(g_bytes_equal(from_present, from_released));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/diff", GINT_TO_POINTER(PFLEET__VIEW__DIFF),
                         both_aggregators_give_the_same_reply);
    g_test_add_data_func("/diff-stacks", GINT_TO_POINTER(PFLEET__VIEW__DIFF_STACKS),
                         both_aggregators_give_the_same_reply);
    g_test_add_data_func("/outliers", GINT_TO_POINTER(PFLEET__VIEW__OUTLIERS),
                         both_aggregators_give_the_same_reply);
    return g_test_run();
}
