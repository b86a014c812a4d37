// An agent whose batches are made up, on the real spool and uplink.
//
//   chaos_agent KEY SERVER DIRECTORY HOST PACE_MS [FIRST_SECOND [COUNT STEP_SECONDS STACKS]]
//
// It notes each batch that it has spooled in DIRECTORY/ledger, as "HOST FUNCTION SAMPLES WEIGHT".
// Once DIRECTORY/finish exists it spools one more, waits for the spool to empty, and exits.
//
// With FIRST_SECOND, batch N covers the Nth second from then and is always the same. So an agent
// that was killed between the spool and the ledger only repeats itself, as it also does on SIGUSR1.
// Without, windows follow the clock as a collector's do.
//
// With COUNT it finishes by itself, after so many batches of so many stacks, a step apart.
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/uplink/uplink.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/program.h"
#include "model/batch_builder.h"

enum {
    FUNCTION_COUNT = 5,
    STACKS_PER_BATCH = 8,
    COMMON_FUNCTION_COUNT = 200,
    COMMON_DEPTH = 3,
};

typedef struct {
    const char *directory;
    const char *host;
    int64_t pace_ns;
    int64_t first_ns; // 0 to follow the clock
    uint32_t count;   // 0 for no end
    int64_t step_ns;
    int stacks;
    sigset_t repeat_signal;
    Spool *spool;
    Uplink *uplink;
} Agent;

typedef struct {
    uint32_t number;
    int64_t start_ns;
    int64_t duration_ns;
} Window;

typedef struct {
    ShortText function;
    uint64_t samples;
    uint64_t weight;
} Total;

static uint32_t add_caller(BatchBuilder *builder, uint32_t stack, ShortText name)
{
    FunctionInfo caller = {.dso = "app", .name = name.text};

    return batch_add_stack(builder, stack, batch_add_function(builder, &caller));
}

static uint32_t add_common_callers(BatchBuilder *builder, GRand *random)
{
    uint32_t stack = 0;

    for (int depth = 0; depth < COMMON_DEPTH; depth++) {
        int number = g_rand_int_range(random, 0, COMMON_FUNCTION_COUNT);
        stack = add_caller(builder, stack, short_printf("common_%d", number));
    }
    return stack;
}

// Each batch brings a few new names and stacks, for a failed commit to forget.
static Total fill(BatchBuilder *builder, const Agent *agent, uint32_t number)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(agent->host) ^ number << 12);
    Total total = {short_printf("work_%u", number % FUNCTION_COUNT)};
    uint32_t leaf =
        batch_add_function(builder, &(FunctionInfo){.dso = "app", .name = total.function.text});
    SampleKey key = {batch_add_series(builder, "cpu-clock", "ns", 0),
                     batch_add_task(builder, &(TaskInfo){7, 7, "app"})};

    for (int i = 0; i < agent->stacks; i++) {
        uint32_t callers = i < STACKS_PER_BATCH
                               ? add_caller(builder, 0, short_printf("caller_%u_%d", number, i))
                               : add_common_callers(builder, random);
        uint64_t samples = (uint64_t)g_rand_int_range(random, 1, 100);
        uint64_t weight = (uint64_t)g_rand_int_range(random, 1, 1000000);
        key.stack = batch_add_stack(builder, callers, leaf);
        batch_add_samples(builder, key, samples, weight);
        total.samples += samples;
        total.weight += weight;
    }
    return total;
}

static bool post(const Agent *agent, Window window, Total *total, GError **error)
{
    if (agent->first_ns != 0) {
        window.start_ns = agent->first_ns + window.number * agent->step_ns;
        window.duration_ns = NS_PER_SECOND;
    }
    g_autoptr(BatchBuilder) builder = batch_builder_new(
        &(HostMetadata){agent->host}, window.start_ns, (uint64_t)window.duration_ns);
    *total = fill(builder, agent, window.number);

    Pfleet__Batch *batch = batch_builder_finish(builder);
    batch->interval_ns = batch->duration_ns;
    if (agent->first_ns != 0) {
        memset(batch->id.data, (int)g_str_hash(agent->directory), batch->id.len);
    }
    bool added = spool_add(agent->spool, batch, error);
    uplink_wake(agent->uplink);
    return added;
}

static uint32_t count_lines(const char *path)
{
    g_autofree char *text = file_read("%s", path);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

    return g_strv_length(lines);
}

// Lets a window pass, and perhaps repeats an earlier one meanwhile.
static bool await_window(const Agent *agent, Window *window, GError **error)
{
    struct timespec pace = {agent->pace_ns / NS_PER_SECOND, agent->pace_ns % NS_PER_SECOND};
    int64_t began_ns = clock_monotonic_ns();

    window->start_ns = clock_wall_ns();
    bool must_repeat = sigtimedwait(&agent->repeat_signal, NULL, &pace) > 0 && window->number > 0;
    window->duration_ns = clock_monotonic_ns() - began_ns;
    return !must_repeat ||
           post(agent, (Window){g_random_int() % window->number}, &(Total){0}, error);
}

static bool produce(const Agent *agent, GError **error)
{
    g_autofree char *finish = g_build_filename(agent->directory, "finish", NULL);
    g_autofree char *ledger = g_build_filename(agent->directory, "ledger", NULL);
    auto_fd ledger_fd = open(ledger, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    Window window = {count_lines(ledger)};
    Total total;

    do {
        if (!await_window(agent, &window, error) || !post(agent, window, &total, error)) {
            return false;
        }
        // Lines of 64 bytes never span pages, so a kill cannot tear one.
        ShortText line = short_printf("%s %s %" PRIu64 " %" PRIu64, agent->host,
                                      total.function.text, total.samples, total.weight);
        if (dprintf(ledger_fd, "%-63s\n", line.text) < 0) {
            return fail_errno(error, "cannot write to %s", ledger);
        }
        window.number++;
    } while (window.number != agent->count && access(finish, F_OK) != 0);
    return true;
}

static bool run(Agent *agent, const char *key_path, const char *server, GError **error)
{
    g_autofree char *directory = g_build_filename(agent->directory, "spool", NULL);
    g_autoptr(Spool) spool = spool_open(directory, 256 * MIB, error);
    KeyFile key;

    if (spool == NULL || !key_file_read(key_path, server, &key, error)) {
        return false;
    }
    agent->spool = spool;
    agent->uplink = uplink_start(spool, &key, agent->host, agent->pace_ns / 4, NULL);
    bool produced = produce(agent, error);
    while (produced && spool_oldest(spool, &(uint64_t){0}, 1) > 0) {
        g_usleep(20000);
    }
    uplink_stop(agent->uplink);
    return produced;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_init("chaos_agent");
    if (argc != 6 && argc != 7 && argc != 10) {
        fputs("usage: chaos_agent KEY SERVER DIRECTORY HOST PACE_MS "
              "[FIRST_SECOND [COUNT STEP_SECONDS STACKS]]\n",
              stderr);
        return 2;
    }
    Agent agent = {
        .directory = argv[3],
        .host = argv[4],
        .pace_ns = strtoll(argv[5], NULL, 10) * NS_PER_MS,
        .first_ns = argc > 6 ? strtoll(argv[6], NULL, 10) * NS_PER_SECOND : 0,
        .count = argc > 7 ? (uint32_t)strtoll(argv[7], NULL, 10) : 0,
        .step_ns = (argc > 7 ? strtoll(argv[8], NULL, 10) : 1) * NS_PER_SECOND,
        .stacks = argc > 7 ? (int)strtoll(argv[9], NULL, 10) : STACKS_PER_BATCH,
    };
    sigemptyset(&agent.repeat_signal);
    sigaddset(&agent.repeat_signal, SIGUSR1);
    sigprocmask(SIG_BLOCK, &agent.repeat_signal, NULL);
    return run(&agent, argv[1], argv[2], &error) ? 0 : error_report(error);
}
