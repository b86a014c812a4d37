#include "sandbox/serve.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/program.h"
#include "base/units.h"
#include "sandbox/function_search.h"
#include "sandbox/module.h"
#include "sandbox/sandbox.h"

// Beyond the DWARF itself: symbol tables, and the tables that libdw builds.
#define MEMORY_BASE (256 * MIB)
enum {
    MEMORY_PER_DWARF_BYTE = 8,
    MODULES_MAX = 256,
};

static bool receive_request(HelperRequest *request, int fds[CODE_FD_COUNT], uint64_t *addresses)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int[CODE_FD_COUNT]))];
    } control = {0};
    struct iovec part = {request, sizeof *request};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    if (recvmsg(STDIN_FILENO, &message, MSG_WAITALL) != sizeof *request ||
        (message.msg_flags & MSG_CTRUNC) || request->address_count > HELPER_ADDRESSES_MAX) {
        return false;
    }
    const int *passed = (const int *)CMSG_DATA(&control.header);
    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        fds[i] = request->has_fd[i] ? *passed++ : -1;
    }
    size_t size = request->address_count * sizeof *addresses;
    return size == 0 || recv(STDIN_FILENO, addresses, size, MSG_WAITALL) == (ssize_t)size;
}

// `modules` is in order of last use, the most recent first.
static Module *find_module(GQueue *modules, const HelperRequest *request, const int *fds)
{
    for (GList *link = modules->head; link != NULL; link = link->next) {
        if (module_serves(link->data, request)) {
            g_queue_unlink(modules, link);
            g_queue_push_head_link(modules, link);
            return link->data;
        }
    }
    g_queue_push_head(modules, module_new(request, fds));
    return modules->head->data;
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static void evict(GQueue *modules, size_t kept_size_max)
{

    while (modules->length > MODULES_MAX ||
           (modules->length > 1 && heap_in_use() > kept_size_max)) {
        module_free(g_queue_pop_tail(modules));
    }
    malloc_trim(0);
}

static bool serve_request(GQueue *modules, size_t kept_size_max)
{
    static uint64_t addresses[HELPER_ADDRESSES_MAX];
    HelperRequest request;
    int fds[CODE_FD_COUNT];

    if (!receive_request(&request, fds, addresses)) {
        return false;
    }
    g_autoptr(GString) answer = g_string_set_size(g_string_new(NULL), sizeof(uint32_t));
    if (request.search[0] != '\0') {
        function_search_answer(fds[CODE_FD_MAIN], module_debug_fd(&request, fds), request.search,
                               answer);
    } else {
        module_answer(find_module(modules, &request, fds), fds, addresses, request.address_count,
                      answer);
    }
    memcpy(answer->str, &(uint32_t){answer->len - sizeof(uint32_t)}, sizeof(uint32_t));
    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        fd_close(&fds[i]);
    }
    bool sent = send(STDIN_FILENO, answer->str, answer->len, MSG_NOSIGNAL) == (ssize_t)answer->len;
    evict(modules, kept_size_max);
    return sent;
}

void helper_serve_if_asked(int argc, char **argv)
{
    GQueue modules = G_QUEUE_INIT;

    if (argc != 2 || strcmp(argv[0], HELPER_NAME) != 0) {
        return;
    }
    size_t dwarf_size_max = strtoull(argv[1], NULL, 10);
    prctl(PR_SET_NAME, HELPER_NAME);
    program_keep_heap_small();
    g_random_int(); // seeds itself from a file, while it still can
    if (!sandbox_enter(MEMORY_BASE + MEMORY_PER_DWARF_BYTE * dwarf_size_max)) {
        _exit(EXIT_FAILURE);
    }
    while (serve_request(&modules, 2 * dwarf_size_max)) {
    }
    _exit(EXIT_SUCCESS);
}
