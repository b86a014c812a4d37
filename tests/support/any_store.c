#include "tests/support/any_store.h"

#include "store/clickhouse/handle.h"

bool any_store_is_clickhouse(void)
{
    return g_getenv("PFLEET_TEST_CLICKHOUSE") != NULL;
}

// They last as long as the program.
static const ClickHouseOptions *options_for(const char *path)
{
    static GSList *all;
    ClickHouseOptions *options = g_new(ClickHouseOptions, 1);
    g_autofree char **urls = g_strsplit(g_getenv("PFLEET_TEST_CLICKHOUSE"), ",", -1);

    *options =
        (ClickHouseOptions){g_ptr_array_new(), "pfleet",
                            g_compute_checksum_for_string(G_CHECKSUM_MD5, path, -1), .identity = 1};
    for (char **url = urls; *url != NULL; url++) {
        g_ptr_array_add(options->urls, *url);
    }
    all = g_slist_prepend(all, options);
    return options;
}

Store *any_store_open(const char *path, StoreMode mode)
{
    g_autoptr(GError) error = NULL;
    Store *store = any_store_is_clickhouse() ? clickhouse_open(options_for(path))
                                             : store_open(path, mode, &error);

    if (any_store_is_clickhouse() && mode != STORE_READ) {
        clickhouse_prepare(store, &error);
    }
    g_assert_no_error(error);
    return store;
}

int64_t clickhouse_number(Store *store, const char *sql)
{
    g_autoptr(GError) error = NULL;
    Cluster *cluster = cluster_store(store)->cluster;
    uint64_t number = cluster_number(cluster, "%s", sql);

    cluster_check(cluster, &error);
    g_assert_no_error(error);
    return (int64_t)number;
}
