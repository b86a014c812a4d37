#include "tests/support/store_history.h"

#include "model/batch_check.h"
#include "tests/support/any_store.h"

enum {
    BATCH_COUNT = 400
};

typedef struct {
    const char *path;
    const History *history;
    Store *store;
    GArray *model;
    int64_t now_ns;
    MaintenanceJob *job; // prepared, and waiting while other things happen
} Life;

static bool chance(int one_in)
{
    return g_test_rand_int_range(0, one_in) == 0;
}

static void open_store(Life *life)
{
    life->store = any_store_open(life->path, life->history->mode);
    if (!any_store_is_clickhouse()) {
        store_set_limits(life->store, life->history->limits);
    }
}

static void add(Life *life, const Pfleet__Batch *batch)
{
    g_autoptr(GError) error = NULL;

    g_assert_true(batch_check(batch, NULL));
    store_add(life->store, batch, &error);
    g_assert_no_error(error);
}

static void commit(Life *life)
{
    g_assert_true(store_commit(life->store, NULL));
}

static void apply_waiting_job(Life *life)
{
    g_autoptr(MaintenanceJob) job = g_steal_pointer(&life->job);

    g_assert_true(job == NULL || store_apply_job(life->store, job, NULL));
}

static void crash(Life *life)
{
    ModelBatch never_committed = model_batch_random();
    g_autoptr(BatchBuilder) lost = model_batch_build(&never_committed);

    commit(life);
    add(life, batch_builder_finish(lost));
    apply_waiting_job(life);
    store_close(life->store);
    open_store(life);
}

static void do_jobs(Life *life, int64_t now_ns, size_t most)
{
    const Retention *retention = &life->history->retention;

    apply_waiting_job(life);
    commit(life);
    life->now_ns = now_ns;
    fixture_do_jobs(life->store, retention, now_ns, most);
    g_assert_true(store_prepare_job(life->store, retention, now_ns, &life->job, NULL));
}

static Pfleet__Moment moment_random(void)
{
    Pfleet__Moment moment = PFLEET__MOMENT__INIT;

    moment.ns = FIXTURE_NOON_NS + model_second_random() * NS_PER_SECOND;
    return moment;
}

// The answer's own range is used, since it may have been widened; its count of batches checks that.
static void delete_some(Life *life)
{
    g_autoptr(Arena) arena = arena_new();
    Pfleet__Moment since = moment_random();
    Pfleet__Moment until = moment_random();
    Pfleet__Delete request = PFLEET__DELETE__INIT;
    char *host = chance(2) ? "web2" : "db1";
    size_t before = life->model->len;

    request.globs = &host;
    request.n_globs = 1;
    request.since = chance(4) ? NULL : &since;
    request.until = chance(4) ? NULL : &until;
    const Pfleet__Deleted *preview = store_delete(life->store, &request, NULL, arena, NULL);
    request.confirmed = true;
    const Pfleet__Deleted *deleted = store_delete(life->store, &request, NULL, arena, NULL);
    bool is_widened = strstr(deleted->notices[0], "widened") != NULL;

    for (size_t i = life->model->len; i-- > 0;) {
        const ModelBatch *batch = &g_array_index(life->model, ModelBatch, i);
        bool was_asked = (request.since == NULL || batch->start_ns >= since.ns) &&
                         (request.until == NULL || batch->start_ns < until.ns);
        bool was_told =
            batch->start_ns >= deleted->since_ns && batch->start_ns <= deleted->until_ns;
        if (g_str_equal(batch->host, host) && (was_asked || (is_widened && was_told))) {
            g_array_remove_index(life->model, i);
        }
    }
    g_assert_cmpuint(deleted->batches, ==, before - life->model->len);
    g_assert_cmpuint(preview->samples, ==, deleted->samples);
}

GArray *history_live(const char *path, const History *history)
{
    Life life = {path, history, .model = g_array_new(false, false, sizeof(ModelBatch)),
                 .now_ns = HISTORY_END_NS - 38 * NS_PER_MINUTE};
    BatchBuilder *builders[BATCH_COUNT];
    const Pfleet__Batch *sent[BATCH_COUNT];

    open_store(&life);
    for (int i = 0; i < BATCH_COUNT; i++) {
        ModelBatch batch = model_batch_random();
        g_array_append_val(life.model, batch);
        builders[i] = model_batch_build(&batch);
        add(&life, sent[i] = batch_builder_finish(builders[i]));
        add(&life, sent[g_test_rand_int_range(0, i + 1)]);
        if (chance(30)) {
            crash(&life);
        }
        if (history->has_jobs && chance(60)) {
            do_jobs(&life, MIN(life.now_ns + 5 * NS_PER_MINUTE, HISTORY_END_NS - 3 * NS_PER_MINUTE),
                    (size_t)g_test_rand_int_range(0, any_store_is_clickhouse() ? 30 : 300));
        }
        if (history->has_deletions && chance(60)) {
            delete_some(&life);
        }
    }
    // ClickHouse keeps what has expired for some minutes. No cutoff moves between these two.
    if (history->finishes_jobs) {
        do_jobs(&life, HISTORY_END_NS - 3 * NS_PER_MINUTE, SIZE_MAX);
        do_jobs(&life, HISTORY_END_NS + NS_PER_MINUTE, SIZE_MAX);
    }
    commit(&life);
    g_clear_pointer(&life.job, maintenance_job_free);
    store_close(life.store);
    for (int i = 0; i < BATCH_COUNT; i++) {
        batch_builder_free(builders[i]);
    }
    return life.model;
}
