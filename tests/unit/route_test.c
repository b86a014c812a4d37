// An agent's choice among aggregators.
#include "agent/uplink/route.h"

static Route route_of(const char *servers, int host)
{
    KeyFile key = {0};
    Route route;

    g_assert_true(address_list_parse(servers, &key.servers, NULL));
    route_init(&route, &key, short_printf("web%d", host).text);
    return route;
}

// The hosts here have names of one letter.
static char first_of(const Route *route)
{
    return route->key.servers.items[0].host[0];
}

static void hosts_spread_evenly_also_when_one_fails(void)
{
    int homes[4] = {0};
    int refuges[4] = {0};

    for (int host = 0; host < 4000; host++) {
        Route route = route_of("a,b,c,d", host);
        homes[first_of(&route) - 'a']++;
        if (first_of(&route) == 'a') {
            route_fail(&route, false);
            refuges[first_of(&route) - 'a']++;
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
        Route before = route_of("a,b,c", host);
        Route after = route_of("d,c,b,a", host);
        g_assert_true(first_of(&after) == 'd' || first_of(&after) == first_of(&before));
    }
}

static void only_refusals_in_a_row_move_a_host(void)
{
    Route route = route_of("a,b", 1);
    char home = first_of(&route);

    for (int i = 0; i < 10; i++) {
        route_succeed(&route);
        route_fail(&route, true);
        route_settle(&route, 0);
        route_fail(&route, true);
        g_assert_cmpint(first_of(&route), ==, home);
    }
    route_fail(&route, true);
    g_assert_cmpint(first_of(&route), !=, home);
}

static void a_host_returns_once_and_not_soon(void)
{
    Route route = route_of("a,b,c", 1);
    char home = first_of(&route);
    int returns = 0;

    route_settle(&route, 2);
    for (int batch = 0; batch < 1000; batch++) {
        if (route_turn_home(&route)) {
            g_assert_true(batch >= 60 && batch <= 120);
            returns++;
        }
    }
    g_assert_cmpint(returns, ==, 1);
    g_assert_cmpint(first_of(&route), ==, home);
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
