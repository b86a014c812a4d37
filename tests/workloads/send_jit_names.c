// Sends batches in which every sample has a JIT name of its own, and prints the number of samples
// that were acked. It stops at the first refusal.
//
//   send_jit_names KEY HOST agent|import BATCHES NAMES_PER_BATCH
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/program.h"
#include "model/batch_builder.h"
#include "transport/transport.h"

typedef struct {
    const char *host;
    bool is_agent;
    int names;
} Plan;

// Each batch covers 6 s. The name "hot", the last in it, has two samples.
static GBytes *make_batch(const Plan *plan, int number, int64_t start_ns)
{
    g_autoptr(BatchBuilder) builder =
        batch_builder_new(&(HostMetadata){.name = plan->host}, start_ns, 6 * NS_PER_SECOND);
    SampleKey key = {
        .series = batch_add_series(builder, "cpu-clock", "ns", 0),
        .task = batch_add_task(builder, &(TaskInfo){.pid = 1, .tid = 1, .comm = "node"}),
    };

    for (int i = 1; i <= plan->names; i++) {
        bool is_hot = i == plan->names;
        ShortText name = is_hot ? short_printf("%s.hot%d", plan->host, number)
                                : short_printf("%s.f%d.%d", plan->host, number, i);
        FunctionInfo function = {.kind = PFLEET__KIND__JIT, .dso = "[jit]", .name = name.text};
        uint64_t count = is_hot ? 2 : 1;
        key.stack = batch_add_stack(builder, 0, batch_add_function(builder, &function));
        batch_add_samples(builder, key, count, count * 1000);
    }
    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->interval_ns = batch->duration_ns;
    batch->is_import = !plan->is_agent;
    return message_compress(&batch->base);
}

static bool deliver(Link *link, GBytes *frame, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Envelope *envelope = MESSAGE_NEW(arena, envelope);

    envelope->body_case = PFLEET__ENVELOPE__BODY_BATCH;
    envelope->batch.data = (uint8_t *)g_bytes_get_data(frame, &envelope->batch.len);
    if (!link_send(link, envelope, error) ||
        !link_receive(link, -1, clock_monotonic_ns() + 2 * NS_PER_MINUTE, arena, &envelope,
                      error)) {
        return false;
    }
    if (envelope != NULL && envelope->body_case == PFLEET__ENVELOPE__BODY_REFUSAL) {
        refusal_to_error(envelope->refusal, error);
        return false;
    }
    return envelope != NULL || fail(error, ERROR_FAILED, "there was no answer");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    KeyFile key;
    long samples = 0;

    program_init("send_jit_names");
    g_assert_cmpint(argc, ==, 6);
    Plan plan = {argv[2], strcmp(argv[3], "agent") == 0, (int)g_ascii_strtoll(argv[5], NULL, 10)};
    int batches = (int)g_ascii_strtoll(argv[4], NULL, 10);
    int64_t first_ns = clock_wall_ns() - batches * (6 * NS_PER_SECOND);
    g_autoptr(Link) link =
        key_file_read(argv[1], NULL, &key, &error) ? link_open(&key, &error) : NULL;

    for (int i = 0; i < batches && error == NULL; i++) {
        g_autoptr(GBytes) frame = make_batch(&plan, i, first_ns + i * (6 * NS_PER_SECOND));
        samples += deliver(link, frame, &error) ? plan.names + 1 : 0;
    }
    printf("%ld\n", samples);
    return error != NULL ? error_report(error) : 0;
}
