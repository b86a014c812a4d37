// shares MS MS MS: spends so many milliseconds of CPU in parse(), render() and store(). main()
// calls the last two through respond().
#include <stdlib.h>

#include "spin.h"

FRAME static void parse(double ms)
{
    spin(ms);
}

FRAME static void render(double ms)
{
    spin(ms);
}

FRAME static void store(double ms)
{
    spin(ms);
}

FRAME static void respond(double render_ms, double store_ms)
{
    render(render_ms);
    store(store_ms);
    STAY();
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        return 2;
    }
    parse(strtod(argv[1], NULL));
    respond(strtod(argv[2], NULL), strtod(argv[3], NULL));
    return 0;
}
