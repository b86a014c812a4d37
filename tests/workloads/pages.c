// pages N: touches N pages for the first time, which is N page faults beyond those of starting up.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

FRAME static int touch_pages(size_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED) {
        return 1;
    }
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++) {
        memory[i * page] = 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    return argc != 2 || touch_pages(strtoul(argv[1], NULL, 10));
}
