// A file from a stranger: whatever is imported makes batches that a store can take.
#include "formats/import.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "model/batch_check.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_setenv("PATH", "/nonexistent", true); // perf.data is perf's to parse
    return 0;
}

static bool check_batch(void *context, Pfleet__Batch *batch, GError **error)
{
    return batch_check(batch, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_fd fd = memfd_create("input", 0);
    g_auto(ImportRun) import = {0};
    g_autoptr(GError) error = NULL;

    g_assert(write(fd, data, size) == (ssize_t)size);
    g_assert(import_start(&import, &(ImportOptions){0}, NULL));
    if (import_read(&import, short_printf("/proc/self/fd/%d", fd).text, &error)) {
        g_assert(import_buffer_deliver(import.buffer, check_batch, NULL, &import.percent, NULL));
    }
    return 0;
}
