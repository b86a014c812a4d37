#include "cli/top/local_collector.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/program.h"
#include "cli/top/subprocess.h"
#include "collect/collector.h"

struct LocalCollector {
    CollectorOptions *options;
    char *const *command;
    Subprocess *process;
    History history;
    int *status; // in memory that is shared with the process
};

static bool send_batch(void *output_fd, Pfleet__Batch *batch, GError **error)
{
    return subprocess_send(*(int *)output_fd, message_compress(&batch->base), error);
}

static bool collect(void *context, int output_fd, GError **error)
{
    LocalCollector *local = context;
    // With no command to wait for, a signal may end this process at once.
    int signal_fd = local->command[0] != NULL ? program_stop_signals() : -1;
    g_autoptr(TargetWatch) watch =
        target_watch_new(&local->options->target, local->command, signal_fd, error);
    g_autoptr(Collector) collector =
        watch != NULL ? collector_new(local->options, send_batch, &output_fd, error) : NULL;

    if (collector == NULL || !target_watch_start(watch, 0, error) ||
        !collector_run(collector, watch, error)) {
        return false;
    }
    *local->status = target_watch_was_interrupted(watch) ? 0 : target_watch_status(watch);
    return true;
}

LocalCollector *local_collector_start(CollectorOptions *options, char *const *command,
                                      GError **error)
{
    int *status =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (status == MAP_FAILED) {
        error_set_errno(error, "cannot map memory");
        return NULL;
    }
    g_autoptr(LocalCollector) local = g_new(LocalCollector, 1);
    *local = (LocalCollector){options, command, .status = status};
    local->process = subprocess_start(collect, local, error);
    return local->process != NULL ? g_steal_pointer(&local) : NULL;
}

void local_collector_free(LocalCollector *local)
{
    g_clear_pointer(&local->process, subprocess_free);
    history_clear(&local->history);
    munmap(local->status, sizeof(int));
    g_free(local);
}

int local_collector_fd(const LocalCollector *local)
{
    return subprocess_fd(local->process);
}

bool local_collector_receive(LocalCollector *local, bool is_kept, GError **error)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    bool succeeded = subprocess_receive(local->process, batches, error);

    for (size_t i = 0; is_kept && i < batches->len; i++) {
        history_add(&local->history, batches->pdata[i]);
    }
    return succeeded;
}

int local_collector_status(const LocalCollector *local)
{
    return *local->status;
}

History *local_collector_history(LocalCollector *local)
{
    return &local->history;
}
