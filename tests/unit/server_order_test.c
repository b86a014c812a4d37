// An agent's choice among aggregators.
#include "agent/uplink/server_order.h"

static ServerOrder order_of(const char *servers, int host)
{
    KeyFile key = {0};
    ServerOrder order;

    g_assert_true(address_list_parse(servers, &key.servers, NULL));
    server_order_init(&order, &key, short_printf("web%d", host).text);
    return order;
}

// The hosts here have names of one letter.
static char first_of(const ServerOrder *order)
{
    return order->key.servers.items[0].host[0];
}

static void hosts_spread_evenly_also_when_one_fails(void)
{
    int homes[4] = {0};
    int refuges[4] = {0};

    for (int host = 0; host < 4000; host++) {
        ServerOrder order = order_of("a,b,c,d", host);
        homes[first_of(&order) - 'a']++;
        if (first_of(&order) == 'a') {
            server_order_note_failure(&order, false);
            refuges[first_of(&order) - 'a']++;
        }
    }
    for (int i = 0; i < 4; i++) {
        g_assert_cmpint(ABS(homes[i] - 1000), <, 120);
        g_assert_cmpint(ABS(refuges[i] - (i > 0 ? homes[0] / 3 : 0)), <, 70);
    }
}

static void a_new_aggregator_moves_only_its_own_hosts(void)
{
    for (int host = 0; host < 200; host++) {
        ServerOrder before = order_of("a,b,c", host);
        ServerOrder after = order_of("d,c,b,a", host);
        g_assert_true(first_of(&after) == 'd' || first_of(&after) == first_of(&before));
    }
}

static void only_refusals_in_a_row_move_a_host(void)
{
    ServerOrder order = order_of("a,b", 1);
    char home = first_of(&order);

    for (int i = 0; i < 10; i++) {
        server_order_note_success(&order);
        server_order_note_failure(&order, true);
        server_order_note_connection(&order, 0);
        server_order_note_failure(&order, true);
        g_assert_cmpint(first_of(&order), ==, home);
    }
    server_order_note_failure(&order, true);
    g_assert_cmpint(first_of(&order), !=, home);
}

static void a_host_returns_once_and_not_soon(void)
{
    ServerOrder order = order_of("a,b,c", 1);
    char home = first_of(&order);
    int returns = 0;

    server_order_note_connection(&order, 2);
    for (int batch = 0; batch < 1000; batch++) {
        if (server_order_return_to_preferred(&order)) {
            g_assert_true(batch >= 60 && batch <= 120);
            returns++;
        }
    }
    g_assert_cmpint(returns, ==, 1);
    g_assert_cmpint(first_of(&order), ==, home);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/route/hosts-spread-evenly-also-when-one-fails",
                    hosts_spread_evenly_also_when_one_fails);
    g_test_add_func("/route/a-new-aggregator-moves-only-its-own-hosts",
                    a_new_aggregator_moves_only_its_own_hosts);
    g_test_add_func("/route/only-refusals-in-a-row-move-a-host",
                    only_refusals_in_a_row_move_a_host);
    g_test_add_func("/route/a-host-returns-once-and-not-soon", a_host_returns_once_and_not_soon);
    return g_test_run();
}
