// Another pfleet database.
#include "aggregator/store/replay.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/import/reader.h"

static bool stage_batch(void *stage, Pfleet__Batch *batch, GError **error)
{
    return stage_add(stage, batch, 0, error);
}

bool read_database(Reading *reading, GError **error)
{
    const ImportOptions *options = &reading->import->options;
    ReplayOptions replay = {options->host, options->labels, stage_batch, reading->import->stage};
    int64_t since_ns = 0;

    if (options->event != NULL) {
        return fail(error, ERROR_USAGE,
                    "a database's events keep their names\nhint: leave out --event");
    }
    reading->import->percent = 0;
    reading->import->has_database = true;
    reading->ended_ns = 0;
    g_autoptr(Store) store = store_open(reading->path, STORE_READ, error);
    if (store == NULL || !store_replay(store, &replay, &since_ns, error)) {
        return false;
    }
    GPtrArray *symbols = store_list_symbols(store, reading->import->arena, error);
    if (symbols == NULL) {
        return false;
    }
    g_ptr_array_extend_and_steal(reading->import->symbols, symbols);
    if (since_ns > 0) {
        reading_notice(reading,
                       "anything from before %s is left behind: only its summaries remain\n"
                       "hint: keep the file, and read it with -i",
                       moment_format(since_ns).text);
    }
    return true;
}
