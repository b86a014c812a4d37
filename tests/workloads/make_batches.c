// Stores batches of ten seconds that are described on standard input, one to a line:
//
//   SECOND HOST [KEY=VALUE...] PROGRAM:STACK:SAMPLES...
//
// A KEY is "kernel" or a label's. PROGRAM is an executable, with "@CGROUP" if it has one. STACK is
// "root;...;leaf". A sample is a millisecond, so 10,000 are one core.
//
//   make_batches FILE START    START is in seconds, and SECOND counts from it
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/store_fixture.h"

static void add_samples(BatchBuilder *batch, uint32_t series, const char *word)
{
    g_auto(GStrv) fields = g_strsplit(word, ":", 3);
    g_assert_cmpuint(g_strv_length(fields), ==, 3);
    g_auto(GStrv) program = g_strsplit(fields[0], "@", 2);
    g_auto(GStrv) frames = g_strsplit(fields[1], ";", -1);
    uint64_t count = g_ascii_strtoull(fields[2], NULL, 10);
    TaskInfo task = {7, 7, .comm = program[0], .exe = program[0], .cgroup = program[1]};
    SampleKey key = {series, batch_add_task(batch, &task)};

    for (char **frame = frames; *frame != NULL; frame++) {
        FunctionInfo function = {.dso = program[0], .name = *frame};
        key.stack = batch_add_stack(batch, key.stack, batch_add_function(batch, &function));
    }
    batch_add_samples(batch, key, count, count * NS_PER_MS);
}

static bool add_batch(Store *store, char **words, int64_t start_ns, GError **error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    HostMetadata host = {.name = words[1]};
    char **word = words + 2;

    for (; *word != NULL && strchr(*word, '=') != NULL; word++) {
        if (g_str_has_prefix(*word, "kernel=")) {
            host.kernel = *word + strlen("kernel=");
        } else {
            g_ptr_array_add(labels, *word);
        }
    }
    g_ptr_array_add(labels, NULL);
    host.labels = (char **)labels->pdata;
    start_ns += g_ascii_strtoll(words[0], NULL, 10) * NS_PER_SECOND;
    g_autoptr(BatchBuilder) batch = batch_builder_new(&host, start_ns, 10 * NS_PER_SECOND);
    uint32_t series = batch_add_series(batch, "cpu-clock", "ns", 0);
    for (; *word != NULL; word++) {
        add_samples(batch, series, *word);
    }
    return store_add(store, batch_builder_finish(batch), error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    char line[4096];

    if (argc != 3) {
        fputs("usage: make_batches FILE START <LINES\n", stderr);
        return 2;
    }
    int64_t start_ns = g_ascii_strtoll(argv[2], NULL, 10) * NS_PER_SECOND;
    g_autoptr(Store) store = store_open(argv[1], STORE_RECORDING, &error);
    while (error == NULL && fgets(line, sizeof line, stdin) != NULL) {
        g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", -1);
        g_assert_cmpuint(g_strv_length(words), >=, 2);
        add_batch(store, words, start_ns, &error);
    }
    return error == NULL && store_commit(store, &error) ? 0 : error_report(error);
}
