#include "agent/uplink/route.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    REFUSALS_MAX = 3,
    STAY_LEAST = 60,
};

static uint64_t score(const Address *server, const char *host)
{
    g_autofree char *pair = g_strdup_printf("%s %s %u", host, server->host, server->port);

    return XXH3_64bits(pair, strlen(pair));
}

static int by_score(const void *one, const void *other, void *host)
{
    return (score(one, host) > score(other, host)) - (score(one, host) < score(other, host));
}

// Random, so that an aggregator which is back is not met by all its hosts at once.
static void begin_stay(Route *route)
{
    route->refusals = 0;
    route->stay = (unsigned)g_random_int_range(STAY_LEAST, 2 * STAY_LEAST);
}

void route_init(Route *route, const KeyFile *key, const char *host)
{
    AddressList *servers = &route->key.servers;

    route->key = *key;
    qsort_r(servers->items, servers->count, sizeof(Address), by_score, (void *)host);
    route->preferred = *servers;
    begin_stay(route);
}

static void send_first_to_back(Route *route)
{
    AddressList *servers = &route->key.servers;
    Address first = servers->items[0];

    memmove(servers->items, servers->items + 1, (servers->count - 1) * sizeof first);
    servers->items[servers->count - 1] = first;
    begin_stay(route);
}

void route_settle(Route *route, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        send_first_to_back(route);
    }
}

void route_fail(Route *route, bool has_refused)
{
    if (!has_refused || ++route->refusals == REFUSALS_MAX) {
        send_first_to_back(route);
    }
}

void route_succeed(Route *route)
{
    route->refusals = 0;
}

bool route_turn_home(Route *route)
{
    if (address_is_same(&route->key.servers.items[0], &route->preferred.items[0]) ||
        route->stay-- > 0) {
        return false;
    }
    route->key.servers = route->preferred;
    begin_stay(route);
    return true;
}
