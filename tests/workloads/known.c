// Does a known number of things that tracepoints and probes can see.
//
//   known probe N     calls probed() N times each in itself, a new thread and a child
//   known write N     writes 1,000 bytes N times, 10 bytes 9 N times, and fails N times
//   known pipes N     makes N pipes
//   known storm N     calls getppid N times
//
// With a third argument it first waits for a line from that file.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static long rounds;
static volatile long sink;

KEPT static void probed(void)
{
    sink++;
}

KEPT static void *caller(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        probed();
    }
    return NULL;
}

static void probe(void)
{
    pthread_t thread;

    caller(NULL);
    pthread_create(&thread, NULL, caller, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        caller(NULL);
        _exit(0);
    }
    wait(NULL);
}

static const char bytes[1000];

KEPT static void write_large(int fd)
{
    sink += write(fd, bytes, 1000);
}

KEPT static void write_small(int fd)
{
    sink += write(fd, bytes, 10);
}

static void write_all(void)
{
    int fd = open("/dev/null", O_WRONLY);

    for (long i = 0; i < rounds; i++) {
        write_large(fd);
        write_large(-1);
        for (int j = 0; j < 9; j++) {
            write_small(fd);
        }
    }
}

static void make_pipes(void)
{
    int ends[2];

    for (long i = 0; i < rounds && pipe(ends) == 0; i++) {
        close(ends[0]);
        close(ends[1]);
    }
}

static void storm(void)
{
    for (long i = 0; i < rounds; i++) {
        sink += getppid();
    }
}

int main(int argc, char **argv)
{
    char line[2];

    rounds = strtol(argv[2], NULL, 10);
    if (argc > 3 && read(open(argv[3], O_RDONLY), line, sizeof line) < 0) {
        return 1;
    }
    (strcmp(argv[1], "probe") == 0   ? probe
     : strcmp(argv[1], "write") == 0 ? write_all
     : strcmp(argv[1], "pipes") == 0 ? make_pipes
                                     : storm)();
    return 0;
}
