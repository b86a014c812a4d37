#include "cli/top/machine.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/program.h"
#include "cli/top/worker.h"
#include "collect/collector.h"

struct Machine {
    CollectorOptions *options;
    char *const *command;
    Worker *worker;
    History history;
    int *status; // shared with the worker
};

static bool send_batch(void *output_fd, Pfleet__Batch *batch, GError **error)
{
    return worker_send(*(int *)output_fd, message_compress(&batch->base), error);
}

static bool collect(void *context, int output_fd, GError **error)
{
    Machine *machine = context;
    // Without a command to see out, a signal may end it on the spot.
    int signal_fd = machine->command[0] != NULL ? program_stop_signals() : -1;
    g_autoptr(TargetWatch) watch =
        watch_new(&machine->options->target, machine->command, signal_fd, error);
    g_autoptr(Collector) collector =
        watch != NULL ? collector_new(machine->options, send_batch, &output_fd, error) : NULL;

    if (collector == NULL || !watch_start(watch, 0, error) ||
        !collector_run(collector, watch, error)) {
        return false;
    }
    *machine->status = watch_was_interrupted(watch) ? 0 : watch_status(watch);
    return true;
}

Machine *machine_start(CollectorOptions *options, char *const *command, GError **error)
{
    int *status =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (status == MAP_FAILED) {
        error_set_errno(error, "cannot map memory");
        return NULL;
    }
    g_autoptr(Machine) machine = g_new(Machine, 1);
    *machine = (Machine){options, command, .status = status};
    machine->worker = worker_start(collect, machine, error);
    return machine->worker != NULL ? g_steal_pointer(&machine) : NULL;
}

void machine_free(Machine *machine)
{
    g_clear_pointer(&machine->worker, worker_free);
    history_clear(&machine->history);
    munmap(machine->status, sizeof(int));
    g_free(machine);
}

int machine_fd(const Machine *machine)
{
    return worker_fd(machine->worker);
}

bool machine_receive(Machine *machine, bool keeps, GError **error)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    bool succeeded = worker_receive(machine->worker, batches, error);

    for (size_t i = 0; keeps && i < batches->len; i++) {
        history_add(&machine->history, batches->pdata[i]);
    }
    return succeeded;
}

int machine_status(const Machine *machine)
{
    return *machine->status;
}

const History *machine_history(const Machine *machine)
{
    return &machine->history;
}
