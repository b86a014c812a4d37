// Puts the load straight into a store, for tuning it without a server.
#include "base/clock.h"
#include "base/error.h"
#include "base/program.h"
#include "store/maintenance.h"
#include "tests/bench/load_command.h"

enum {
    BATCHES_PER_COMMIT = 100
};

static bool roll_up(Store *store, GError **error)
{
    int64_t now_ns = clock_wall_ns() + NS_PER_MINUTE;

    for (;;) {
        g_autoptr(MaintenanceJob) job = NULL;
        if (!store_prepare_job(store, &RETENTION_DEFAULT, now_ns, &job, error)) {
            return false;
        }
        if (job == NULL || !store_apply_job(store, job, error) || !store_commit(store, error)) {
            return job == NULL;
        }
        now_ns = clock_wall_ns() + NS_PER_MINUTE;
    }
}

static bool fill(const LoadCommand *command, GError **error)
{
    g_autoptr(Store) store = store_open(command->target, STORE_FLEET, error);

    if (store == NULL) {
        return false;
    }
    g_autoptr(Load) load = load_new(command->load);
    for (uint64_t i = 0; i < load_command_batches(command); i++) {
        if (!store_add(store, load_command_batch(command, load, i), error) ||
            ((i + 1) % BATCHES_PER_COMMIT == 0 && !store_commit(store, error))) {
            return false;
        }
    }
    return store_commit(store, error) && roll_up(store, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    LoadCommand command;

    program_init("fleet_fill");
    if (!load_command_parse("FILE", "Put the load straight into a store.", NULL, argc, argv,
                            &command, &error) ||
        !fill(&command, &error)) {
        return error_report(error);
    }
    return 0;
}
