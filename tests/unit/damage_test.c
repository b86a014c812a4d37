// Flips bits in the rows of a database's tables and indexes, one at a time.
#include <inttypes.h>

#include "store/sqlite/handle.h"
#include "tests/support/store_fixture.h"

enum {
    PAGE_BYTES = 16384,
    HOSTS = 4, // enough for a pool
    BATCHES = 3,
};

#define TEN_MINUTES_ON (FIXTURE_NOON_NS + 10 * NS_PER_MINUTE)

static char *path;
static GBytes *intact;

static BatchBuilder *make_batch(int host, int64_t second)
{
    BatchBuilder *builder = fixture_batch(short_printf("web%d", host).text, second);

    fixture_series(builder, "cpu-clock", "main;work_a", 1, 1000);
    fixture_samples(builder, 1, "main;work_c", 2 + (uint64_t)host, 2000);
    fixture_series(builder, "page-faults", "main;work_b", 7, 7);
    return builder;
}

static void make_intact_file(void)
{
    Store *store = store_open(path, STORE_RECORDING, NULL);

    for (int i = 0; i < HOSTS * BATCHES; i++) {
        fixture_store(store, make_batch(i % HOSTS, 10 * (int64_t)(i / HOSTS)));
    }
    fixture_do_jobs(store, &RETENTION_DEFAULT, TEN_MINUTES_ON, 100);
    g_assert_cmpint(SQL_NUMBER(file_store(store)->sql, "SELECT count(*) FROM pools"), >, 0);
    store_close(store);

    char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    intact = g_bytes_new_take(bytes, size);
}

// `bit` counts from the start of the file; 0 flips none.
static Store *open_with_flip(size_t bit)
{
    size_t size = g_bytes_get_size(intact);
    g_autofree char *bytes = g_memdup2(g_bytes_get_data(intact, NULL), size);

    bytes[bit / 8] = (char)(bytes[bit / 8] ^ (bit != 0) << bit % 8);
    g_assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

    Store *store = store_open(path, STORE_RECORDING, NULL);
    sql_script(file_store(store)->sql, "PRAGMA synchronous = OFF");
    return store;
}

typedef struct {
    size_t first;
    size_t end;
} Bits;

// Each table and index here fits in one page, whose rows lie at its end.
static Bits find_rows(const char *name)
{
    g_autoptr(Store) store = open_with_flip(0);
    int64_t page = SQL_NUMBER(file_store(store)->sql,
                              "SELECT rootpage FROM sqlite_schema WHERE name = ?", sql_text(name));
    size_t start = (size_t)(page - 1) * PAGE_BYTES;
    const uint8_t *header = (const uint8_t *)g_bytes_get_data(intact, NULL) + start;

    g_assert_cmpint(page, >, 1);
    return (Bits){8 * (start + (size_t)(header[5] << 8 | header[6])), 8 * (start + PAGE_BYTES)};
}

// The third byte of a window's row is the type of its level, in SQLite's own header. If that turns
// into NULL, no comparison meets the row.
static bool is_type_of_level(const char *name, Bits bits, size_t bit)
{
    size_t start = bits.end / 8 - PAGE_BYTES;
    const uint8_t *page = (const uint8_t *)g_bytes_get_data(intact, NULL) + start;
    bool is_it = false;

    for (size_t row = 0; row < page[4] && strcmp(name, "windows") == 0; row++) {
        is_it |= bit / 8 - start == (size_t)(page[8 + 2 * row] << 8 | page[9 + 2 * row]) + 2;
    }
    return is_it;
}

// All of them with `-m thorough`. The steps are odd, so that each place in a byte has its turn.
static size_t next_bit(Bits bits, size_t bit)
{
    return bit + (g_test_thorough() ? 1 : (bits.end - bits.first) / 100 | 1);
}

static void add_rows(GPtrArray *lines, const char *query, const Pfleet__Profile *profile)
{
    for (size_t i = 0; i < profile->n_rows; i++) {
        const Pfleet__Row *row = profile->rows[i];
        GString *line = g_string_new(query);
        g_string_append_printf(line, ": %s %" PRIu64 " %" PRIu64 " %g", profile->event,
                               row->self->samples, row->self->weight->low, row->self->rate);
        for (size_t j = 0; j < row->n_cells; j++) {
            g_string_append_printf(line, " %s", row->cells[j]);
        }
        g_ptr_array_add(lines, g_string_free(line, false));
    }
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// NULL if a query has found damage. They read batches, one host, five minutes, and pools.
static GBytes *ask_all(Store *store)
{
    static const char *const queries[] = {
        "key=host key=pid key=exe key=dso key=sym since=0 until=30",
        "key=sym host=web2 since=10 until=20",
        "key=host key=sym since=0 until=300",
        "key=sym since=0 until=300",
        "key=sym since=0 until=60",
    };
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) error = NULL;
        Pfleet__Reply *reply = fixture_ask(store, arena, PFLEET__VIEW__ROWS, queries[i], &error);
        if (reply == NULL && strstr(error->message, "the database is damaged") != NULL) {
            return NULL;
        }
        for (size_t j = 0; reply != NULL && j < reply->n_profiles; j++) {
            add_rows(lines, queries[i], reply->profiles[j]);
        }
    }
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);

    char *answers = g_strjoinv("\n", (char **)lines->pdata);
    return g_bytes_new_take(answers, strlen(answers));
}

static void no_flip_changes_an_answer(const void *name)
{
    Bits bits = find_rows(name);
    Store *store = open_with_flip(0);
    g_autoptr(GBytes) expected = ask_all(store);
    size_t found = 0;

    g_assert_cmpuint(g_bytes_get_size(expected), >, 500);
    store_close(store);
    for (size_t bit = bits.first; bit < bits.end; bit = next_bit(bits, bit)) {
        g_autoptr(Store) damaged = open_with_flip(bit);
        g_autoptr(GBytes) answers = ask_all(damaged);
        found += answers == NULL;
        if (answers != NULL && !g_bytes_equal(answers, expected) &&
            !is_type_of_level(name, bits, bit)) {
            g_test_fail_printf("bit %zu of the rows changes an answer", bit - bits.first);
        }
    }
    g_assert_cmpuint(found, >, 0);
}

static bool add_next_batches(Store *store)
{
    bool is_stored = true;

    for (int host = 0; host < HOSTS && is_stored; host++) {
        g_autoptr(BatchBuilder) builder = make_batch(host, 40);
        is_stored = store_add(store, batch_builder_finish(builder), NULL);
    }
    return is_stored && store_commit(store, NULL);
}

// The old samples must get their names back too.
static void a_flip_refuses_a_batch_only_once(const void *name)
{
    Bits bits = find_rows(name);
    Store *store = open_with_flip(0);

    g_assert_true(add_next_batches(store));
    g_autoptr(GBytes) expected = ask_all(store);
    store_close(store);
    for (size_t bit = bits.first; bit < bits.end; bit = next_bit(bits, bit)) {
        g_autoptr(Store) damaged = open_with_flip(bit);
        bool is_stored = add_next_batches(damaged);
        is_stored = is_stored || add_next_batches(damaged);
        g_autoptr(GBytes) answers = is_stored ? ask_all(damaged) : NULL;
        if (answers == NULL || !g_bytes_equal(answers, expected)) {
            g_test_fail_printf("bit %zu of the rows is not mended", bit - bits.first);
        }
    }
}

static int64_t count_batches(Store *store)
{
    return SQL_NUMBER(file_store(store)->sql, "SELECT count(*) FROM windows WHERE +level = 0");
}

static void damaged_windows_expire(void)
{
    static const char *const scripts[] = {
        "UPDATE windows SET data = x'ff' WHERE level = 0 AND serial = 2",
        "UPDATE windows SET key_checksum = key_checksum + 1 WHERE level = 0 AND serial = 2",
        "UPDATE pools SET members = 9 WHERE level = 0",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autoptr(Store) store = open_with_flip(0);
        sql_script(file_store(store)->sql, scripts[i]);
        g_assert_cmpint(count_batches(store), ==, (int64_t)HOSTS * BATCHES);
        fixture_do_jobs(store, &RETENTION_DEFAULT, TEN_MINUTES_ON + NS_PER_DAY, 100);
        g_assert_cmpint(count_batches(store), ==, 0);
    }
}

static void a_damaged_window_can_be_deleted(void)
{
    g_autoptr(Store) store = open_with_flip(0);
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Delete request = PFLEET__DELETE__INIT;

    sql_script(file_store(store)->sql,
               "UPDATE windows SET origin = 99 WHERE level = 0 AND serial = 1");
    g_assert_null(ask_all(store));

    MESSAGE_APPEND(arena, &request, globs, "web0");
    request.confirmed = true;
    g_assert_nonnull(store_delete(store, &request, NULL, arena, NULL));
    g_assert_cmpint(count_batches(store), ==, (int64_t)(HOSTS - 1) * BATCHES);

    g_autoptr(GBytes) answers = ask_all(store);
    g_assert_nonnull(answers);
}

int main(int argc, char **argv)
{
    static const char *const dictionary[] = {"names", "functions", "programs", "events", "origins"};

    g_test_init(&argc, &argv, NULL);
    path = fixture_path("damaged.db");
    make_intact_file();
    for (size_t i = 0; i < G_N_ELEMENTS(dictionary); i++) {
        const char *table = dictionary[i];
        char *index = g_strdup_printf("sqlite_autoindex_%s_1", table);
        g_test_add_data_func(short_printf("/found/%s", table).text, table,
                             no_flip_changes_an_answer);
        g_test_add_data_func(short_printf("/mended/%s", table).text, table,
                             a_flip_refuses_a_batch_only_once);
        g_test_add_data_func_full(short_printf("/mended/index-of-%s", table).text, index,
                                  a_flip_refuses_a_batch_only_once, g_free);
    }
    g_test_add_data_func("/found/windows", "windows", no_flip_changes_an_answer);
    g_test_add_data_func("/found/pools", "pools", no_flip_changes_an_answer);
    g_test_add_func("/removed/by-expiry", damaged_windows_expire);
    g_test_add_func("/removed/by-delete", a_damaged_window_can_be_deleted);
    return g_test_run();
}
