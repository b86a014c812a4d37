#include "aggregator/server/access.h"
#include "base/error.h"
#include "tests/support/scratch.h"

static void a_key_has_a_limit_of_hosts(void)
{
    g_autoptr(Scratch) state = scratch_new();
    g_autoptr(GError) error = NULL;
    Access *access = access_new(state);
    Grant busy = {"busy", {{1}}, ROLE_AGENT};
    Grant other = {"other", {{2}}, ROLE_AGENT};

    for (int i = 0; i < HOSTS_PER_KEY_MAX; i++) {
        g_assert_true(access_check_host(access, &busy, short_printf("web%d", i).text, NULL));
    }
    g_assert_false(access_check_host(access, &busy, "one-more", &error));
    g_assert_true(error_is(error, ERROR_DENIED));
    g_assert_true(access_check_host(access, &busy, "web7", NULL));
    g_assert_true(access_check_host(access, &other, "one-more", NULL));
    access_free(access);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/access/a-key-has-a-limit-of-hosts", a_key_has_a_limit_of_hosts);
    return g_test_run();
}
