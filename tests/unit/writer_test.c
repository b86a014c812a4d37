// What shares a transaction in the aggregator, and what goes first.
#include "aggregator/ingest/writer.h"
#include "base/clock.h"
#include "base/error.h"
#include "store/engine.h"
#include "tests/support/scratch.h"

typedef struct {
    Write write;
    char letter;
} Step;

static GAsyncQueue *gate;
static GAsyncQueue *finished;

// '|' tells the test that it has begun, and waits. 'f' and 'F' fail, and 'r' is refused.
static bool run_step(Write *write, Store *store, GError **error)
{
    char letter = ((Step *)write)->letter;

    if (letter == '|') {
        g_async_queue_push(finished, write);
        g_async_queue_pop(gate);
    }
    return strchr("fFr", letter) == NULL ||
           fail(error, letter == 'r' ? ERROR_INVALID : ERROR_FAILED, "no");
}

static void finish_step(Write *write)
{
    g_async_queue_push(finished, write);
}

// '1' and '2' are connections of one key, and '3' is of another.
static SenderId sender_of(char letter)
{
    return g_ascii_isdigit(letter) ? (SenderId){.key = letter == '3', .connection = letter}
                                   : (SenderId){0};
}

// Queues a write for each letter behind the first, alone if it is a capital. Gives the letters as
// they finish, with '!' after those that failed.
static char *play(WriterThread *writer, const char *script)
{
    size_t count = strlen(script);
    g_autofree Step *steps = g_new0(Step, count);
    GString *outcome = g_string_new(NULL);

    for (size_t i = 0; i < count; i++) {
        steps[i] = (Step){{run_step, finish_step, .sender = sender_of(script[i])}, script[i]};
        (g_ascii_isupper(script[i]) ? writer_submit_exclusive : writer_submit)(writer,
                                                                               &steps[i].write);
        if (i == 0) {
            g_async_queue_pop(finished);
        }
    }
    g_async_queue_push(gate, gate);
    for (size_t i = 0; i < count; i++) {
        Step *step = g_async_queue_pop(finished);
        g_string_append_printf(outcome, "%c%s", step->letter, step->write.failure ? "!" : "");
        g_clear_error(&step->write.failure);
    }
    return g_string_free(outcome, false);
}

static void failures_stay_within_their_transactions(void)
{
    static const struct {
        const char *script;
        const char *outcome;
    } cases[] = {
        {"|abA", "|Aab"},       // a lone write goes ahead
        {"|abF", "|F!ab"},      // and fails alone
        {"|fbA", "|Af!b!"},     // those that wait share a failure
        {"|rbA", "|Ar!b"},      // but not a refusal
        {"|fAB", "|A*B*"},      // nor does a lone write
        {"|11112", "|12111"},   // connections take turns
        {"|112233", "|132312"}, // and so do keys
    };

    gate = g_async_queue_new();
    finished = g_async_queue_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        g_autofree char *path = g_build_filename(scratch, "fleet.db", NULL);
        WriterThread *writer = writer_open(store_open(path, STORE_FLEET, NULL));
        g_autofree char *outcome = play(writer, cases[i].script);

        g_test_message("%s gave %s", cases[i].script, outcome);
        g_assert_true(g_pattern_match_simple(cases[i].outcome, outcome));
        g_assert_null(strstr(outcome, "B!"));
        writer_close(writer);
    }
    g_async_queue_unref(gate);
    g_async_queue_unref(finished);
}

static bool commit_nothing(Store *store, GError **error)
{
    return true;
}

static void close_nothing(Store *store)
{
}

static void a_commit_waits_for_company_unless_a_sender_is_held_up(void)
{
    static const Engine hourly = {{NS_PER_HOUR}, .close = close_nothing, .commit = commit_nothing};
    WriterThread *writer = writer_open(&(Store){&hourly});
    Step first = {{run_step, finish_step}, 'a'};
    Step second = first;
    Step third = {{run_step, finish_step, .is_urgent = true}, 'c'};

    finished = g_async_queue_new();
    writer_submit(writer, &first.write);
    g_assert_true(g_async_queue_pop(finished) == &first);
    writer_submit(writer, &second.write);
    g_assert_null(g_async_queue_timeout_pop(finished, G_USEC_PER_SEC / 10));
    writer_submit(writer, &third.write);
    g_assert_true(g_async_queue_timeout_pop(finished, 60 * G_TIME_SPAN_SECOND) == &second);
    g_assert_true(g_async_queue_pop(finished) == &third);
    writer_close(writer);
    g_async_queue_unref(finished);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/writer/failures-stay-within-their-transactions",
                    failures_stay_within_their_transactions);
    g_test_add_func("/writer/a-commit-waits-for-company-unless-a-sender-is-held-up",
                    a_commit_waits_for_company_unless_a_sender_is_held_up);
    return g_test_run();
}
