// late_thread GATE: reads a line from that file, such as a FIFO, and then starts a thread that
// spends a minute of CPU in run_late.
#include <pthread.h>
#include <stdio.h>

#include "spin.h"

FRAME static void *run_late(void *unused)
{
    spin(60000);
    return NULL;
}

int main(int argc, char **argv)
{
    FILE *gate = argc > 1 ? fopen(argv[1], "r") : NULL;
    pthread_t thread;

    if (gate == NULL) {
        return 1;
    }
    fgetc(gate);
    fclose(gate);
    return pthread_create(&thread, NULL, run_late, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
