// Adds numbered batches of web1 to a database, and may then roll them up. A number stands for the
// same batch in every file: it has one sample, lasts 10 s, and starts 10 s after the one before.
//
//   make_periods FILE START KIND FIRST END [LEVEL]
//
// START is in seconds since 1970. KIND is `agent`, or else the name of a recording. The batches are
// from FIRST up to END. With the LEVEL `5m` or `1h`, nothing finer is left.
#include <stdio.h>

#include "base/error.h"
#include "base/program.h"
#include "model/batch_builder.h"
#include "model/batch_check.h"
#include "store/maintenance.h"

#define BATCH_NS (10 * NS_PER_SECOND)

static bool add_batch(Store *store, int64_t start_ns, const char *kind, int64_t number,
                      GError **error)
{
    g_autoptr(BatchBuilder) builder =
        batch_builder_new(&(HostMetadata){"web1"}, start_ns + number * BATCH_NS, BATCH_NS);
    uint32_t function = batch_add_function(builder, &(FunctionInfo){.name = kind});
    SampleKey key = {.series = batch_add_series(builder, "cpu-clock", "ns", 0),
                     .stack = batch_add_stack(builder, 0, function)};

    batch_add_samples(builder, key, 1, 1);

    Pfleet__Batch *batch = batch_builder_finish(builder);
    memset(batch->id.data, 0, BATCH_ID_SIZE);
    g_snprintf((char *)batch->id.data, BATCH_ID_SIZE, "%s %d", kind, (int)number);
    if (strcmp(kind, "agent") == 0) {
        batch->interval_ns = BATCH_NS;
        batch->clock_offset_ns = 90 * NS_PER_SECOND;
        batch->spool_id = 7;
        batch->dropped_batches = (uint64_t)number / 10;
    }
    return store_add(store, batch, error);
}

static bool roll_up(Store *store, int64_t now_ns, GError **error)
{
    Retention retention = RETENTION_DEFAULT;

    retention.size_max = GIB;
    while (true) {
        g_autoptr(MaintenanceJob) job = NULL;
        if (!store_prepare_job(store, &retention, now_ns, &job, error)) {
            return false;
        }
        if (job == NULL) {
            return true;
        }
        if (!store_apply_job(store, job, error) || !store_commit(store, error)) {
            return false;
        }
    }
}

static bool make(char **argv, GError **error)
{
    g_autoptr(Store) store = store_open(argv[1], STORE_RECORDING, error);
    int64_t start_ns = g_ascii_strtoll(argv[2], NULL, 10) * NS_PER_SECOND;
    int64_t end = g_ascii_strtoll(argv[5], NULL, 10);
    bool succeeded = store != NULL;

    for (int64_t number = g_ascii_strtoll(argv[4], NULL, 10); number < end && succeeded; number++) {
        succeeded = add_batch(store, start_ns, argv[3], number, error);
    }
    int64_t age_ns = (g_strcmp0(argv[6], "5m") == 0 ? 36 : 72) * NS_PER_HOUR;
    return succeeded && store_commit(store, error) &&
           (argv[6] == NULL || roll_up(store, start_ns + age_ns, error));
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_init("make_periods");
    if (argc != 6 && argc != 7) {
        fputs("usage: make_periods FILE START KIND FIRST END [LEVEL]\n", stderr);
        return 2;
    }
    return make(argv, &error) ? 0 : error_report(error);
}
