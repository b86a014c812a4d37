// Which hosts a file sums together once only whole days are left.
#include "tests/support/store_fixture.h"

static void store_host(Store *store, const char *host, char *const *labels, uint64_t count)
{
    BatchBuilder *builder =
        batch_builder_new(&(HostMetadata){host, labels}, FIXTURE_NOON_NS, 10 * NS_PER_SECOND);
    uint32_t function = batch_add_function(builder, &(FunctionInfo){.dso = "app", .name = "main"});
    SampleKey key = {batch_add_series(builder, "cpu-clock", "ns", 0),
                     .stack = batch_add_stack(builder, 0, function)};

    batch_add_samples(builder, key, count, count);
    fixture_store(store, builder);
}

static void the_last_service_label_decides(void)
{
    g_autofree char *path = fixture_path("fleet.db");
    g_autoptr(Store) store = store_open(path, STORE_FLEET, NULL);
    g_autoptr(Arena) arena = arena_new();

    store_host(store, "web1", (char *[]){"service=shop", NULL}, 1);
    store_host(store, "web2", (char *[]){"service=shop", "service=mail", NULL}, 2);
    fixture_store(store, fixture_batch("clock", 40 * 86400));
    fixture_do_jobs(store, &RETENTION_DEFAULT, FIXTURE_NOON_NS + 40 * NS_PER_DAY + NS_PER_MINUTE,
                    SIZE_MAX);

    const Pfleet__Reply *reply = fixture_reply(
        store, arena, PFLEET__VIEW__ROWS, "since=-43200 until=43200 label.service=mail key=sym");
    g_assert_cmpuint(reply->profiles[0]->n_rows, ==, 1);
    g_assert_cmpuint(reply->profiles[0]->rows[0]->self->samples, ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/host-groups/the-last-service-label-decides", the_last_service_label_decides);
    return g_test_run();
}
