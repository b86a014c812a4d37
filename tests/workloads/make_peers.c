// Writes two minutes of a synthetic fleet, in the second of which f2 takes FACTOR times as long.
//
//   make_peers all|one HOSTS FACTOR FILE START    on all hosts, or on web3; START is in seconds
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/synthetic_fleet.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc != 6) {
        fputs("usage: make_peers all|one HOSTS FACTOR FILE START\n", stderr);
        return 2;
    }
    size_t hosts = g_ascii_strtoull(argv[2], NULL, 10);
    Regime regime = {{hosts, hosts}, true, 60000, 0.1, 0.02};
    Growth growth = {2, g_ascii_strtod(argv[3], NULL)};
    int64_t start_ns = g_ascii_strtoll(argv[5], NULL, 10) * NS_PER_SECOND;
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(Store) store = store_open(argv[4], STORE_FLEET, &error);

    if (store == NULL) {
        return error_report(error);
    }
    if (strcmp(argv[1], "all") == 0) {
        synthetic_pair(store, rand, &regime, growth, start_ns);
    } else {
        synthetic_peers(store, rand, &regime, (Growth){0, 1}, start_ns);
        synthetic_peers(store, rand, &regime, growth, start_ns + SYNTHETIC_WINDOW_NS);
    }
    return store_commit(store, &error) ? 0 : error_report(error);
}
