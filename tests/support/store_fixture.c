#include "tests/support/store_fixture.h"

#include <stdlib.h>

#include "base/error.h"
#include "model/batch_check.h"
#include "tests/support/scratch.h"

static Scratch *scratch;

static void remove_scratch(void)
{
    scratch_free(scratch);
}

char *fixture_path(const char *name)
{
    if (scratch == NULL) {
        scratch = scratch_new();
        atexit(remove_scratch);
    }
    g_autofree char *directory =
        g_build_filename(scratch, g_test_initialized() ? g_test_get_path() : "", NULL);
    g_assert_cmpint(g_mkdir_with_parents(directory, 0700), ==, 0);
    return g_build_filename(directory, name, NULL);
}

static int64_t after_noon_ns(int64_t second)
{
    return FIXTURE_NOON_NS + second * NS_PER_SECOND;
}

BatchBuilder *fixture_batch(const char *host, int64_t second)
{
    return batch_builder_new(&(HostMetadata){.name = host}, after_noon_ns(second),
                             10 * NS_PER_SECOND);
}

void fixture_samples(BatchBuilder *builder, uint32_t series, const char *stack, uint64_t count,
                     uint64_t weight)
{
    g_auto(GStrv) names = g_strsplit(stack, ";", -1);
    SampleKey key = {series, batch_add_task(builder, &(TaskInfo){7, 7, "app"})};

    for (char **name = names; *name != NULL; name++) {
        uint32_t function =
            batch_add_function(builder, &(FunctionInfo){.dso = "app", .name = *name});
        key.stack = batch_add_stack(builder, key.stack, function);
    }
    batch_add_samples(builder, key, count, weight);
}

void fixture_series(BatchBuilder *builder, const char *event, const char *stack, uint64_t count,
                    uint64_t weight)
{
    fixture_samples(builder, batch_add_series(builder, event, "ns", 0), stack, count, weight);
}

void fixture_store(Store *store, BatchBuilder *builder)
{
    g_autoptr(GError) error = NULL;
    Pfleet__Batch *batch = batch_builder_finish(builder);

    batch->interval_ns = batch->duration_ns;
    bool stored = batch_check(batch, &error) && store_add(store, batch, &error) &&
                  store_commit(store, &error);
    g_assert_no_error(error);
    g_assert_true(stored);
    batch_builder_free(builder);
}

static Pfleet__Moment *moment_new(Arena *arena, int64_t second)
{
    Pfleet__Moment *moment = MESSAGE_NEW(arena, moment);

    moment->ns = after_noon_ns(second);
    return moment;
}

static Pfleet__Selector *selector_new(Arena *arena, const char *key, const char *list)
{
    Pfleet__Selector *selector = MESSAGE_NEW(arena, selector);
    g_auto(GStrv) globs = g_strsplit(list, ",", -1);

    selector->key = arena_strdup(arena, key);
    for (char **glob = globs; *glob != NULL; glob++) {
        MESSAGE_APPEND(arena, selector, globs, arena_strdup(arena, *glob));
    }
    return selector;
}

static void add_word(Arena *arena, Pfleet__Query *query, const char *name, char *value)
{
    int64_t number = g_ascii_strtoll(value, NULL, 10);

    if (g_str_equal(name, "key")) {
        MESSAGE_APPEND(arena, query, keys, value);
    } else if (g_str_equal(name, "event")) {
        MESSAGE_APPEND(arena, query, events, value);
    } else if (g_str_equal(name, "focus")) {
        MESSAGE_APPEND(arena, query, focus, value);
    } else if (g_str_equal(name, "function")) {
        MESSAGE_APPEND(arena, query, function, value);
    } else if (g_str_equal(name, "capture")) {
        query->capture = value;
    } else if (g_str_equal(name, "since")) {
        query->since = moment_new(arena, number);
    } else if (g_str_equal(name, "until")) {
        query->until = moment_new(arena, number);
    } else if (g_str_equal(name, "bucket")) {
        query->bucket_ns = (uint64_t)(number * NS_PER_SECOND);
    } else if (g_str_equal(name, "top")) {
        query->top = (uint32_t)number;
    } else if (g_str_equal(name, "lines")) {
        query->with_lines = number != 0;
    } else if (g_str_equal(name, "children")) {
        query->children = number != 0;
    } else {
        MESSAGE_APPEND(arena, query, selectors, selector_new(arena, name, value));
    }
}

Pfleet__Query *fixture_query(Arena *arena, Pfleet__View view, const char *words)
{
    Pfleet__Query *query = MESSAGE_NEW(arena, query);
    g_auto(GStrv) list = g_strsplit(words, " ", -1);

    query->view = view;
    for (char **word = list; *word != NULL; word++) {
        char *equals = strchr(*word, '=');
        if (equals != NULL) {
            *equals = '\0';
            add_word(arena, query, *word, arena_strdup(arena, equals + 1));
        }
    }
    return query;
}

Pfleet__Reply *fixture_ask(Store *store, Arena *arena, Pfleet__View view, const char *words,
                           GError **error)
{
    QuerySetting setting = {.now_ns = FIXTURE_NOON_NS + NS_PER_DAY};

    return query_answer(store, fixture_query(arena, view, words), &setting, arena, error);
}

Pfleet__Reply *fixture_reply(Store *store, Arena *arena, Pfleet__View view, const char *words)
{
    g_autoptr(GError) error = NULL;
    Pfleet__Reply *reply = fixture_ask(store, arena, view, words, &error);

    g_assert_no_error(error);
    return reply;
}

char *fixture_tree_path(const Pfleet__Tree *tree, uint32_t node)
{
    GString *path = g_string_new(NULL);

    for (uint32_t at = node; at != 0; at = tree->parent[at - 1]) {
        g_assert_cmpuint(tree->parent[at - 1], <, at);
        g_string_prepend(path, at != node ? ";" : "");
        g_string_prepend(path, tree->frames[tree->frame[at - 1] - 1]->name);
    }
    return g_string_free(path, false);
}

void fixture_assert_error(const GError *error, int code, const char *message_glob)
{
    g_assert_error(error, PFLEET_ERROR, code);
    if (!g_pattern_match_simple(message_glob, error->message)) {
        g_error("\"%s\" does not match \"%s\"", error->message, message_glob);
    }
}

size_t fixture_do_jobs(Store *store, const Retention *retention, int64_t now_ns, size_t most)
{
    size_t done = 0;

    for (; done < most; done++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(MaintenanceJob) job = NULL;
        if (store_prepare_job(store, retention, now_ns, &job, &error) && job == NULL) {
            break;
        }
        g_assert_no_error(error);
        if (store_apply_job(store, job, &error)) {
            store_commit(store, &error);
        }
        g_assert_no_error(error);
    }
    return done;
}
