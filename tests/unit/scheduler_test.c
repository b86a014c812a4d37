// Which queries run, wait and are refused. The tasks use real memory and real CPU time.
#include <string.h>
#include <sys/mman.h>

#include "aggregator/queries/scheduler.h"

#define BUDGET (64 * MIB)

static void *occupy(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    g_assert_true(memory != MAP_FAILED);
    return memset(memory, 1, bytes);
}

static void start(Scheduler *scheduler, ScheduledTask *task)
{
    scheduler_add(scheduler, task);
    g_assert_true(scheduler_take(scheduler) == task);
}

// Asks at once, and not only when the next check is due.
static bool may_continue(ScheduledTask *task)
{
    task->check_due_ns = 0;
    return monitor_allows(&task->monitor);
}

static void finish(Scheduler *scheduler, ScheduledTask *task)
{
    g_autoptr(GError) failure = NULL;

    g_assert_true(scheduler_finish(scheduler, task, &failure));
    g_assert_no_error(failure);
}

static void a_query_that_passes_the_budget_alone_is_refused(void)
{
    Scheduler *scheduler = scheduler_new(BUDGET);
    void *of_others = occupy(BUDGET); // what was there before is not the queries'
    g_autoptr(GError) failure = NULL;
    ScheduledTask task = {0};

    start(scheduler, &task);
    void *first = occupy(BUDGET / 2);
    g_assert_true(may_continue(&task));
    void *second = occupy(BUDGET);
    g_assert_false(may_continue(&task));
    munmap(first, BUDGET / 2);
    munmap(second, BUDGET);
    g_assert_false(may_continue(&task));
    g_assert_true(scheduler_finish(scheduler, &task, &failure));
    g_assert_true(g_pattern_match_simple("*67,108,864 bytes of memory*\nhint: *--query-memory",
                                         failure->message));
    munmap(of_others, BUDGET);
    scheduler_free(scheduler);
}

static void queries_that_pass_it_together_take_turns(void)
{
    Scheduler *scheduler = scheduler_new(BUDGET);
    size_t each = BUDGET / 4 * 3;
    ScheduledTask older = {.is_heavy = true};
    ScheduledTask younger = {.is_heavy = true};
    ScheduledTask light = {0};

    start(scheduler, &older);
    start(scheduler, &younger);
    void *of_older = occupy(each);
    void *of_younger = occupy(each);
    g_assert_false(may_continue(&younger));
    munmap(of_younger, each);
    g_assert_false(scheduler_finish(scheduler, &younger, NULL));
    g_assert_true(may_continue(&older));

    start(scheduler, &light); // and not the younger, though that came first
    finish(scheduler, &light);
    munmap(of_older, each);
    finish(scheduler, &older);
    g_assert_true(scheduler_take(scheduler) == &younger);
    g_assert_true(may_continue(&younger));
    finish(scheduler, &younger);
    scheduler_free(scheduler);
}

static void a_query_that_proves_heavy_makes_way_for_light_ones(void)
{
    Scheduler *scheduler = scheduler_new(GIB);
    ScheduledTask heavy[SCHEDULER_HEAVY_MAX] = {0};
    ScheduledTask slow = {0};
    ScheduledTask light = {0};
    ScheduledTask listing = {.is_never_preempted = true};

    for (size_t i = 0; i < G_N_ELEMENTS(heavy); i++) {
        heavy[i].is_heavy = true;
        start(scheduler, &heavy[i]);
    }
    start(scheduler, &slow);
    while (monitor_allows(&slow.monitor)) {
    }
    g_assert_false(scheduler_finish(scheduler, &slow, NULL));

    scheduler_add(scheduler, &light);
    start(scheduler, &listing);
    g_assert_true(scheduler_take(scheduler) == &light);
    finish(scheduler, &heavy[0]);
    g_assert_true(scheduler_take(scheduler) == &slow);
    g_assert_true(may_continue(&slow));

    ScheduledTask *rest[] = {&heavy[1], &heavy[2], &heavy[3], &slow, &light, &listing};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++) {
        finish(scheduler, rest[i]);
    }
    scheduler_free(scheduler);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scheduler/too-large-alone-is-refused",
                    a_query_that_passes_the_budget_alone_is_refused);
    g_test_add_func("/scheduler/too-large-together-take-turns",
                    queries_that_pass_it_together_take_turns);
    g_test_add_func("/scheduler/heavy-makes-way-for-light",
                    a_query_that_proves_heavy_makes_way_for_light_ones);
    return g_test_run();
}
