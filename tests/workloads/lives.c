// Processes, threads and libraries that come and go.
//
//   lives work MS          spins
//   lives fork COUNT MS    children in turn, which spin without an exec
//   lives exec COUNT MS    the same, after an exec
//   lives threads NAME...  a thread of each name spins for 200 ms
//   lives behead MS        the main thread exits, and another spins
//   lives load LIBRARY...  loads each, calls its plugin_main, and unloads it
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

FRAME static int work(const char *ms)
{
    spin(strtod(ms, NULL));
    return 0;
}

FRAME static int run_children(char **argv, int with_exec)
{
    int status = 0;

    for (long left = strtol(argv[2], NULL, 10); left > 0 && status == 0; left--) {
        if (fork() == 0) {
            _exit(with_exec ? execl(argv[0], argv[0], "work", argv[3], NULL) : work(argv[3]));
        }
        wait(&status);
    }
    return status != 0;
}

static void *run_named(void *name)
{
    prctl(PR_SET_NAME, name);
    work("200");
    return NULL;
}

static int run_threads(char **names)
{
    pthread_t thread;

    for (; *names != NULL; names++) {
        if (pthread_create(&thread, NULL, run_named, *names) != 0) {
            return 1;
        }
        pthread_join(thread, NULL);
    }
    return 0;
}

static void *run_orphaned(void *ms)
{
    _exit(work(ms));
}

static int behead(char *ms)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run_orphaned, ms) == 0) {
        pthread_exit(NULL);
    }
    return 1;
}

FRAME static int run_libraries(char **paths)
{
    for (; *paths != NULL; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        if (library == NULL) {
            return 1;
        }
        ((int (*)(int, char **))dlsym(library, "plugin_main"))(2, (char *[]){"", "200"});
        dlclose(library);
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[1] : "";
    int status = strcmp(mode, "work") == 0      ? work(argv[2])
                 : strcmp(mode, "threads") == 0 ? run_threads(argv + 2)
                 : strcmp(mode, "behead") == 0  ? behead(argv[2])
                 : strcmp(mode, "load") == 0    ? run_libraries(argv + 2)
                 : argc == 4                    ? run_children(argv, strcmp(mode, "exec") == 0)
                                                : 2;

    STAY();
    return status;
}
