// Which samples of the idle task are work. The stacks have the shapes that Linux gives them.
#include <unistd.h>

#include "collect/perf/idle.h"

// The low digits of addresses, each inside the function that it is named for.
enum {
    START = 0x1010,
    DO_IDLE = 0x1110,
    IDLE_CALL = 0x1210,
    DEFAULT_IDLE_CALL = 0x1310,
    DEFAULT_IDLE = 0x1410,
    HALT = 0x1510,
    POLL = 0x1610,
    VECTOR = 0x1710,
    HANDLER = 0x1810,
    IRQ_EXIT = 0x1910,
    SOFTIRQS = 0x2010,
    NET_RX = 0x2110,
    UNLOCK = 0x2210,
    FLUSH_CALLS = 0x2310,
};

#define BASE UINT64_C(0xffff800008000000)
#define IDLE_LOOP DEFAULT_IDLE, DEFAULT_IDLE_CALL, IDLE_CALL, DO_IDLE, START
#define INTERRUPT SOFTIRQS, IRQ_EXIT, HANDLER, VECTOR

// Leaf first, and ended by 0.
static const uint64_t halted[] = {HALT, IDLE_LOOP, 0};
static const uint64_t polling[] = {POLL, IDLE_CALL, DO_IDLE, START, 0};
static const uint64_t returned[] = {DO_IDLE, START, 0};
static const uint64_t receiving[] = {UNLOCK, NET_RX, INTERRUPT, HALT, IDLE_LOOP, 0};
static const uint64_t dispatching[] = {INTERRUPT, POLL, IDLE_CALL, DO_IDLE, START, 0};
static const uint64_t flushing[] = {NET_RX, SOFTIRQS, FLUSH_CALLS, DO_IDLE, START, 0};

static const char hidden[] = "0000000000000000 t handle_softirqs\n0000000000000000 t net_rx\n";

static IdleFilter *filter_for(const char *kallsyms)
{
    g_autofree char *path = NULL;

    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents(path, kallsyms, -1, NULL));
    IdleFilter *filter = idle_filter_new(path);
    unlink(path);
    return filter;
}

static bool keeps(IdleFilter *filter, const uint64_t *frames)
{
    uint64_t chain[64] = {(uint64_t)PERF_CONTEXT_KERNEL};
    SampleRecord sample = {.address = BASE + frames[0], .chain = chain, .chain_length = 1};

    for (; *frames != 0; frames++) {
        chain[sample.chain_length++] = BASE + *frames;
    }
    return idle_filter_keeps(filter, &sample);
}

static void symbols_tell_softirqs_from_idling(void)
{
    static const char *const kernels[] = {
        "ffff800008002000 T __do_softirq\nffff800008002000 T __softirqentry_text_start\n"
        "ffff800008002100 t net_rx\n",
        "ffff800008001500 T __do_softirq\nffff800008001600 t poll\n"
        "ffff800008002000 t handle_softirqs.constprop.0\nffff800008002100 t net_rx\n",
        "ffff800008001500 t handle_softirqs.cold\nffff800008001600 t handle_softirqs_too\n"
        "ffff800008002000 t handle_softirqs\nffff800008002100 t net_rx\n"
        "ffff800008003000 T __do_softirq\nffff800008003010 T _etext\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        g_autoptr(IdleFilter) filter = filter_for(kernels[i]);
        g_assert_true(keeps(filter, receiving));
        g_assert_true(keeps(filter, dispatching));
        g_assert_true(keeps(filter, flushing));
        g_assert_false(keeps(filter, returned));
        g_assert_false(keeps(filter, halted));
        g_assert_false(keeps(filter, polling));
    }
}

static void without_symbols_a_busy_receiver_keeps_its_softirqs(void)
{
    g_autoptr(IdleFilter) filter = filter_for(hidden);

    for (int round = 0; round < 100; round++) {
        g_assert_false(keeps(filter, halted));
        g_assert_false(keeps(filter, polling));
        g_assert_true(keeps(filter, dispatching));
        for (int i = 0; i < 15; i++) {
            g_assert_true(keeps(filter, receiving));
        }
    }
}

static void without_symbols_a_sampled_return_address_is_no_interrupt(void)
{
    g_autoptr(IdleFilter) filter = filter_for(hidden);

    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 20; i++) {
            g_assert_false(keeps(filter, halted));
        }
        g_assert_false(keeps(filter, returned));
    }
}

static void a_stack_too_deep_to_reach_its_root_is_kept(void)
{
    g_autoptr(IdleFilter) filter = filter_for(hidden);
    uint64_t deep[60] = {0};

    for (size_t i = 0; i + 1 < G_N_ELEMENTS(deep); i++) {
        deep[i] = NET_RX + i;
    }
    g_assert_true(keeps(filter, deep));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/idle/symbols-tell-softirqs-from-idling", symbols_tell_softirqs_from_idling);
    g_test_add_func("/idle/without-symbols-a-busy-receiver-keeps-its-softirqs",
                    without_symbols_a_busy_receiver_keeps_its_softirqs);
    g_test_add_func("/idle/without-symbols-a-sampled-return-address-is-no-interrupt",
                    without_symbols_a_sampled_return_address_is_no_interrupt);
    g_test_add_func("/idle/a-stack-too-deep-to-reach-its-root-is-kept",
                    a_stack_too_deep_to_reach_its_root_is_kept);
    return g_test_run();
}
