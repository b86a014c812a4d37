// Random batches and queries, against a naive model. `--seed R02S...` tries others.
#include "base/error.h"
#include "proto/batch_check.h"
#include "tests/support/store_fixture.h"
#include "tests/support/store_model.h"

enum {
    BATCH_COUNT = 80,
    QUERY_COUNT = 300,
};

typedef struct {
    StoreMode mode;
    StoreLimits limits;
} Setting;

static Store *open_store(const char *path, StoreMode mode, StoreLimits limits)
{
    g_autoptr(GError) error = NULL;
    Store *store = store_open(path, mode, &error);

    g_assert_no_error(error);
    store_set_limits(store, limits);
    return store;
}

static void add(Store *store, const Pfleet__Batch *batch)
{
    g_assert_true(batch_check(batch, NULL) && store_add(store, batch, NULL));
}

// Batches come in any order and some twice, while the store is closed and opened around them.
static GArray *fill(const char *path, const Setting *setting)
{
    GArray *model = g_array_new(false, false, sizeof(ModelBatch));
    g_autoptr(Store) store = open_store(path, setting->mode, setting->limits);
    BatchBuilder *builders[BATCH_COUNT];
    const Pfleet__Batch *sent[BATCH_COUNT];

    for (int i = 0; i < BATCH_COUNT; i++) {
        ModelBatch batch = model_batch_random();
        g_array_append_val(model, batch);
        builders[i] = model_batch_build(&batch);
        add(store, sent[i] = batch_builder_finish(builders[i]));
        add(store, sent[g_test_rand_int_range(0, i + 1)]);
        if (g_test_rand_int_range(0, 10) == 0) {
            ModelBatch never_committed = model_batch_random();
            g_autoptr(BatchBuilder) lost = model_batch_build(&never_committed);
            g_assert_true(store_commit(store, NULL));
            add(store, batch_builder_finish(lost));
            store_close(store);
            store = open_store(path, setting->mode, setting->limits);
        }
    }
    g_assert_true(store_commit(store, NULL));
    for (int i = 0; i < BATCH_COUNT; i++) {
        batch_builder_free(builders[i]);
    }
    return model;
}

static void assert_heaviest_first(const Pfleet__Profile *profile)
{
    for (size_t i = 1; i < profile->n_rows; i++) {
        const Pfleet__Row *above = profile->rows[i - 1];
        const Pfleet__Row *row = profile->rows[i];
        g_assert_true(wide_value((above->children ?: above->self)->weight) >=
                      wide_value((row->children ?: row->self)->weight));
    }
}

static void compare_one_query(Store *store, const GArray *model, Pfleet__View view)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *words = model_query_random(view);
    const Pfleet__Query *query = fixture_query(arena, view, words);
    g_autofree char *expected = model_answer(model, query);
    const Pfleet__Reply *reply = fixture_ask(store, arena, view, words, &error);

    if (expected == NULL) {
        fixture_assert_error(error, ERROR_FAILED, "no *\nhint: *");
        return;
    }
    g_autofree char *found = reply != NULL ? model_describe_reply(reply) : g_strdup(error->message);
    if (reply == NULL || strcmp(found, expected) != 0) {
        g_error("view %d, %s\nexpected:\n%s\nfound:\n%s", view, words, expected, found);
    }
    double rate = model_rate(model, query);
    g_assert_cmpfloat_with_epsilon(reply->profiles[0]->total->rate, rate, (rate + 1) * 1e-9);
    assert_heaviest_first(reply->profiles[0]);
}

static void agrees_with_the_model(const void *data)
{
    static const Pfleet__View views[] = {PFLEET__VIEW__ROWS, PFLEET__VIEW__STACKS,
                                         PFLEET__VIEW__ROWS, PFLEET__VIEW__CALLERS,
                                         PFLEET__VIEW__ROWS, PFLEET__VIEW__CALLEES};
    g_autofree char *path = fixture_path("model.db");
    g_autoptr(GArray) model = fill(path, data);
    g_autoptr(Store) store = open_store(path, STORE_READ, STORE_LIMITS_DEFAULT);

    for (size_t i = 0; i < QUERY_COUNT; i++) {
        compare_one_query(store, model, views[i % G_N_ELEMENTS(views)]);
    }
}

int main(int argc, char **argv)
{
    const Setting roomy = {STORE_RECORDING, STORE_LIMITS_DEFAULT};
    const Setting cramped = {STORE_FLEET, {2 * KIB, 12 * KIB, 5 * KIB, 2}};

    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/model/agrees-in-a-recording", &roomy, agrees_with_the_model);
    g_test_add_data_func("/model/agrees-across-early-seals", &cramped, agrees_with_the_model);
    return g_test_run();
}
