#include "agent/uplink/server_order.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    REFUSALS_MAX = 3,
    BATCHES_AWAY_MIN = 60,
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

// The number of batches is random, so that the hosts of an aggregator that has recovered do not all
// return at once.
static void reset_counts(ServerOrder *order)
{
    order->refusals = 0;
    order->batches_left = (unsigned)g_random_int_range(BATCHES_AWAY_MIN, 2 * BATCHES_AWAY_MIN);
}

void server_order_init(ServerOrder *order, const KeyFile *key, const char *host)
{
    AddressList *servers = &order->key.servers;

    order->key = *key;
    qsort_r(servers->items, servers->count, sizeof(Address), by_score, (void *)host);
    order->preferred = *servers;
    reset_counts(order);
}

static void send_first_to_back(ServerOrder *order)
{
    AddressList *servers = &order->key.servers;
    Address first = servers->items[0];

    memmove(servers->items, servers->items + 1, (servers->count - 1) * sizeof first);
    servers->items[servers->count - 1] = first;
    reset_counts(order);
}

void server_order_note_connection(ServerOrder *order, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        send_first_to_back(order);
    }
}

void server_order_note_failure(ServerOrder *order, bool has_refused)
{
    if (!has_refused || ++order->refusals == REFUSALS_MAX) {
        send_first_to_back(order);
    }
}

void server_order_note_success(ServerOrder *order)
{
    order->refusals = 0;
}

bool server_order_return_to_preferred(ServerOrder *order)
{
    if (address_is_same(&order->key.servers.items[0], &order->preferred.items[0]) ||
        order->batches_left-- > 0) {
        return false;
    }
    order->key.servers = order->preferred;
    reset_counts(order);
    return true;
}
