// split MS [GATE]: spends 60%, 30% and 10% of MS milliseconds of CPU in three functions. With GATE,
// first reads a line from that file, such as a FIFO.
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

FRAME static void sixty(double ms)
{
    spin(0.6 * ms);
}

FRAME static void thirty(double ms)
{
    spin(0.3 * ms);
}

FRAME static void ten(double ms)
{
    spin(0.1 * ms);
}

int main(int argc, char **argv)
{
    double ms = argc > 1 ? strtod(argv[1], NULL) : 1000;
    FILE *gate = argc > 2 ? fopen(argv[2], "r") : NULL;

    if (gate != NULL) {
        fgetc(gate);
        fclose(gate);
    }
    sixty(ms);
    thirty(ms);
    ten(ms);
    return 0;
}
