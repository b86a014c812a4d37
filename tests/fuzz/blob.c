// A store with one damaged packed value: queries answer or fail, and new batches still go in.
// An input's first byte chooses the value, and the rest is its content before the checksum.
#include <sqlite3.h>
#include <xxhash.h>

#include "store/sqlite/handle.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/fuzz_scene.h"

static const struct {
    const char *table;
    const char *column;
    const char *row;
    bool has_checksum;
} values[] = {
    {"blobs", "data", "id = (SELECT max(id) FROM blobs)", true},
    {"chunks", "data", "part = 0 AND position = 0", true},
    {"chunks", "data", "part = 1 AND position = 0", true},
    {"chunks", "data", "part = 2 AND position = 0", true},
    {"windows", "data", "true", false},
};

enum {
    CHECKSUM_SIZE = 4,
    JOBS_MAX = 20,
};

static char *path;
static char *pristine;
static size_t pristine_size;

static sqlite3_stmt *prepare(Store *store, char *owned_sql)
{
    g_autofree char *sql = owned_sql;
    sqlite3_stmt *statement = NULL;

    g_assert(sqlite3_prepare_v2(file_store(store)->sql->connection, sql, -1, &statement, NULL) ==
             SQLITE_OK);
    return statement;
}

static GBytes *read_seed(Store *store, uint8_t choice)
{
    sqlite3_stmt *select =
        prepare(store, g_strdup_printf("SELECT %s FROM %s WHERE %s", values[choice].column,
                                       values[choice].table, values[choice].row));

    g_assert(sqlite3_step(select) == SQLITE_ROW);
    const void *bytes = sqlite3_column_blob(select, 0);
    size_t size = (size_t)sqlite3_column_bytes(select, 0);
    GByteArray *seed = g_bytes_unref_to_array(
        g_bytes_new(bytes, size - (values[choice].has_checksum ? CHECKSUM_SIZE : 0)));
    sqlite3_finalize(select);
    return g_byte_array_free_to_bytes(g_byte_array_prepend(seed, &choice, 1));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    path = fixture_path("fleet.db");
    g_autoptr(Store) store = scene_store(path);

    for (size_t choice = 0; choice < G_N_ELEMENTS(values); choice++) {
        scene_add_seed(*argv, read_seed(store, choice));
    }
    return !g_file_get_contents(path, &pristine, &pristine_size, NULL);
}

static void damage(Store *store, size_t choice, const uint8_t *data, size_t size)
{
    uint32_t checksum = GUINT32_TO_LE((uint32_t)XXH3_64bits(data, size));
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), data, size);
    g_autoptr(GBytes) value = g_byte_array_free_to_bytes(g_byte_array_append(
        bytes, (uint8_t *)&checksum, values[choice].has_checksum ? CHECKSUM_SIZE : 0));
    sqlite3_stmt *update =
        prepare(store, g_strdup_printf("UPDATE %s SET %s = ? WHERE %s", values[choice].table,
                                       values[choice].column, values[choice].row));

    // As in a file of format 1, or the new value would never be parsed.
    sql_script(file_store(store)->sql,
               "UPDATE windows SET checksum = NULL; UPDATE pools SET checksum = NULL;"
               "UPDATE origins SET checksum = NULL");
    sqlite3_bind_blob(update, 1, g_bytes_get_data(value, NULL), (int)g_bytes_get_size(value),
                      SQLITE_STATIC);
    g_assert(sqlite3_step(update) == SQLITE_DONE);
    sqlite3_finalize(update);
}

static void try_jobs(Store *store)
{
    for (size_t i = 0; i < JOBS_MAX; i++) {
        g_autoptr(MaintenanceJob) job = NULL;
        store_prepare_job(store, &RETENTION_DEFAULT, FIXTURE_NOON_NS + 13 * NS_PER_HOUR, &job,
                          NULL);
        if (job == NULL || !store_apply_job(store, job, NULL)) {
            return;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    g_file_set_contents_full(path, pristine, (gssize)pristine_size, G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
    g_autoptr(Store) store = store_open(path, STORE_RECORDING, NULL);
    g_autoptr(Arena) arena = arena_new();

    damage(store, data[0] % G_N_ELEMENTS(values), data + 1, size - 1);
    for (Pfleet__Query **query = scene_queries(arena); *query != NULL; query++) {
        scene_ask(store, *query);
    }
    fixture_store(store, scene_batch(3));
    try_jobs(store);
    return 0;
}
