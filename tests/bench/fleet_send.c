// Sends the load to an aggregator, a connection for each host, and prints NAME VALUE lines.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/program.h"
#include "tests/bench/load/dice.h"
#include "tests/bench/load_command.h"
#include "tests/bench/senders.h"

// Enough to fill the aggregator's groups of commits, and within its limits.
enum {
    IN_FLIGHT_MAX = 400,
    IN_FLIGHT_PER_HOST = 8,
};

// When a batch is due.
typedef struct {
    int64_t after_ns; // first, for compare_ns()
    uint64_t batch;
} Departure;

static const struct argp_option flags[] = {
    {"real-time", OPTION_LONG_ONLY, NULL, 0, "Have each host send once in 10 s, and time the acks"},
    {0},
};

static bool set_flag(void *is_real_time, int key, const char *value, GError **error)
{
    *(bool *)is_real_time = true;
    return true;
}

static int compare_ns(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool send_batch(const LoadCommand *command, Load *load, Senders *senders, uint64_t number,
                       GError **error)
{
    return senders_send(senders, number % command->load.hosts,
                        load_command_batch(command, load, number), error);
}

static bool send_flat_out(const LoadCommand *command, Load *load, Senders *senders, GError **error)
{
    unsigned in_flight_max = MIN(IN_FLIGHT_MAX, IN_FLIGHT_PER_HOST * command->load.hosts);

    for (uint64_t i = 0; i < load_command_batches(command); i++) {
        if (!senders_drain(senders, in_flight_max - 1, error) ||
            !send_batch(command, load, senders, i, error)) {
            return false;
        }
    }
    return senders_drain(senders, 0, error);
}

static bool send_in_real_time(const LoadCommand *command, Load *load, Senders *senders,
                              GError **error)
{
    uint64_t count = load_command_batches(command);
    g_autofree Departure *departures = g_new(Departure, count);
    int64_t begin_ns = clock_monotonic_ns();
    Dice dice = {0};

    for (uint64_t i = 0; i < count; i++) {
        uint64_t window = i / command->load.hosts;
        double intervals = (double)window + dice_fraction(&dice);
        departures[i] = (Departure){(int64_t)(intervals * LOAD_INTERVAL_NS), i};
    }
    qsort(departures, count, sizeof *departures, compare_ns);
    for (uint64_t i = 0; i < count; i++) {
        if (!senders_idle(senders, begin_ns + departures[i].after_ns, error) ||
            !send_batch(command, load, senders, departures[i].batch, error)) {
            return false;
        }
    }
    return senders_drain(senders, 0, error);
}

static void print_totals(const SentTotals *totals)
{
    printf("samples %" PRIu64 "\n", totals->samples);
    printf("weight %s\n", sum_format(totals->weight).text);
    printf("wire_bytes_per_sample %.2f\n", (double)totals->wire_bytes / (double)totals->samples);
    printf("refusals %" PRIu64 "\n", totals->refusals);
}

static void print_acks(GArray *ack_ns)
{
    static const unsigned percentiles[] = {50, 99};

    g_array_sort(ack_ns, compare_ns);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++) {
        size_t rank = ((size_t)ack_ns->len * percentiles[i] + 99) / 100;
        printf("ack_p%u_ms %.1f\n", percentiles[i],
               (double)g_array_index(ack_ns, int64_t, rank - 1) / NS_PER_MS);
    }
}

static bool run(const LoadCommand *command, bool is_real_time, GError **error)
{
    KeyFile key;

    if (!key_file_read(command->target, NULL, &key, error)) {
        return false;
    }
    g_autoptr(Load) load = load_new(command->load);
    g_autoptr(Senders) senders = senders_open(&key, load, command->load.hosts, error);
    if (senders == NULL ||
        !(is_real_time ? send_in_real_time : send_flat_out)(command, load, senders, error)) {
        return false;
    }
    print_totals(senders_totals(senders));
    if (is_real_time) {
        print_acks(senders_totals(senders)->ack_ns);
    }
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    bool is_real_time = false;
    OptionGroup pace = {"The pace (default: flat out):", flags, set_flag, &is_real_time};
    LoadCommand command;

    program_init("fleet_send");
    if (!load_command_parse("KEY_FILE", "Send the load to an aggregator.", &pace, argc, argv,
                            &command, &error) ||
        !run(&command, is_real_time, &error)) {
        return error_report(error);
    }
    return 0;
}
