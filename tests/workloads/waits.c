// Threads whose time off the CPU is known. Each mode but "stuck" prints what it measured.
//
//   waits sleeps ROUNDS   sleeps 20 ms in sleep_long(), then twenty times 100 µs in sleep_often()
//   waits crowd           two threads spin on one CPU
//   waits brief           threads and a child come and go, and then the first sleeps
//   waits stuck           on SIGUSR1 a thread deadlocks and another waits; on the next, after a
//                         flood of switches, that one goes to wait elsewhere
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static volatile int calls; // keeps a call from being the last thing in its function

static long long read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static NAMED void sleep_long(void)
{
    usleep(20000);
    calls++;
}

static NAMED void sleep_often(void)
{
    for (int i = 0; i < 20; i++) {
        usleep(100);
    }
}

static NAMED void spin(long long cpu_ns)
{
    long long end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;

    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    }
}

static void sleeps(int rounds)
{
    long long began_ns = read_clock(CLOCK_MONOTONIC);
    long long long_ns = 0;

    for (int i = 0; i < rounds; i++) {
        long_ns -= read_clock(CLOCK_MONOTONIC);
        sleep_long();
        long_ns += read_clock(CLOCK_MONOTONIC);
        sleep_often();
        spin(10000000);
    }
    printf("{\"wall\": %lld, \"cpu\": %lld, \"long\": %lld}\n",
           read_clock(CLOCK_MONOTONIC) - began_ns, read_clock(CLOCK_THREAD_CPUTIME_ID), long_ns);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run, argument) != 0) {
        abort();
    }
    return thread;
}

static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *compete(void *waited_ns)
{
    long long began_ns = read_clock(CLOCK_MONOTONIC);

    prctl(PR_SET_NAME, "rival");
    spin(200000000);
    *(long long *)waited_ns =
        read_clock(CLOCK_MONOTONIC) - began_ns - read_clock(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void crowd(void)
{
    long long waited_ns[2];

    stay_on_this_cpu();
    pthread_t first = start(compete, &waited_ns[0]);
    pthread_join(start(compete, &waited_ns[1]), NULL);
    pthread_join(first, NULL);
    printf("{\"waited\": %lld}\n", waited_ns[0] + waited_ns[1]);
}

static void *live_briefly(void *unused)
{
    prctl(PR_SET_NAME, "brief");
    sleep_long();
    return NULL;
}

static void brief(void)
{
    long long began_ns = read_clock(CLOCK_MONOTONIC);

    for (int i = 0; i < 4; i++) {
        pthread_join(start(live_briefly, NULL), NULL);
    }
    pid_t child = fork();
    if (child == 0) {
        live_briefly(NULL);
        _exit(0);
    }
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT); // it stays a zombie
    printf("{\"lived\": %lld}\n", read_clock(CLOCK_MONOTONIC) - began_ns);
    usleep(500000);
}

static NAMED void *lock_twice(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

    prctl(PR_SET_NAME, "deadlocked");
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    return NULL;
}

static NAMED void *sleep_for_ever(void *unused)
{
    prctl(PR_SET_NAME, "dormant");
    pause();
    return NULL;
}

static void *yield_often(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        sched_yield();
    }
    return NULL;
}

static NAMED void *move_on(void *barrier)
{
    prctl(PR_SET_NAME, "mover");
    pthread_barrier_wait(barrier);
    prctl(PR_SET_NAME, "moved");
    pause();
    return NULL;
}

static void flood(void)
{
    pthread_t rival = start(yield_often, NULL);

    yield_often(NULL);
    pthread_join(rival, NULL);
}

// One CPU has one ring, so that all is lost once the flood has filled it.
static void stuck(void)
{
    pthread_barrier_t barrier;
    sigset_t signals;
    int received = 0;

    stay_on_this_cpu();
    pthread_barrier_init(&barrier, NULL, 2);
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    start(sleep_for_ever, NULL);
    sigwait(&signals, &received);
    start(lock_twice, NULL);
    start(move_on, &barrier);
    sigwait(&signals, &received);
    flood();
    pthread_barrier_wait(&barrier);
    pause();
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "sleeps") == 0) {
        sleeps((int)strtol(argv[2], NULL, 10));
    } else if (argc == 2 && strcmp(argv[1], "crowd") == 0) {
        crowd();
    } else if (argc == 2 && strcmp(argv[1], "brief") == 0) {
        brief();
    } else if (argc == 2 && strcmp(argv[1], "stuck") == 0) {
        stuck();
    } else {
        return 2;
    }
    return 0;
}
