#include "sandbox/helper_client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

struct HelperClient {
    size_t dwarf_size_max;
    pid_t pid;
    int socket; // -1 while there is no helper
};

HelperClient *helper_client_new(size_t dwarf_size_max)
{
    HelperClient *client = g_new0(HelperClient, 1);

    client->dwarf_size_max = dwarf_size_max;
    client->socket = -1;
    return client;
}

static void stop(HelperClient *client)
{
    if (client->socket >= 0) {
        fd_close(&client->socket);
        kill(client->pid, SIGKILL);
        waitpid(client->pid, NULL, 0);
    }
}

void helper_client_free(HelperClient *client)
{
    stop(client);
    g_free(client);
}

static bool start(HelperClient *client)
{
    ShortText limit = short_printf("%zu", client->dwarf_size_max);
    char *argv[] = {HELPER_NAME, limit.text, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    auto_fd ours = ends[0];
    auto_fd theirs = ends[1];
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
#ifndef PFLEET_SANITIZED // a hostile file must not get to write to the terminal or the journal
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
#endif
    if (posix_spawn(&client->pid, "/proc/self/exe", &actions, NULL, argv, environ) == 0) {
        client->socket = g_steal_fd(&ours);
    }
    posix_spawn_file_actions_destroy(&actions);
    return client->socket >= 0;
}

typedef struct {
    bool with_dwarf;
    const uint64_t *addresses;
    size_t count;
    const char *search;
} HelperQuery;

// A request fits in the socket's buffer, so this does not wait for the helper.
static bool send_request(HelperClient *client, const CodeFile *file, HelperQuery query)
{
    HelperRequest request;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file->fds)];
    } control = {.header = {.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    size_t fds_size = 0;

    memset(&request, 0, sizeof request);
    request.source = file->source;
    request.dwarf_size_max = query.with_dwarf ? client->dwarf_size_max : 0;
    request.address_count = (uint32_t)query.count;
    g_strlcpy(request.search, query.search, sizeof request.search);
    request.debug_crc = file->debug_crc;
    request.must_check_crc = file->must_check_crc;
    request.is_jit = file->is_jit;
    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        request.has_fd[i] = file->fds[i] >= 0;
        if (request.has_fd[i]) {
            memcpy(control.bytes + CMSG_LEN(fds_size), &file->fds[i], sizeof(int));
            fds_size += sizeof(int);
        }
    }
    control.header.cmsg_len = CMSG_LEN(fds_size);

    struct iovec parts[] = {{&request, sizeof request},
                            {(void *)query.addresses, query.count * sizeof(uint64_t)}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = G_N_ELEMENTS(parts),
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(fds_size)};
    return sendmsg(client->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) ==
           (ssize_t)(parts[0].iov_len + parts[1].iov_len);
}

static bool receive(HelperClient *client, void *bytes, size_t size, int64_t deadline_ns)
{
    struct pollfd readable = {client->socket, POLLIN};

    for (size_t done = 0; done < size;) {
        ssize_t got = poll(&readable, 1, clock_timeout_ms(deadline_ns)) == 0
                          ? 0
                          : recv(client->socket, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN)) {
            return false;
        }
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static bool is_running(const HelperClient *client)
{
    struct pollfd silent = {client->socket, POLLIN};

    return client->socket >= 0 && poll(&silent, 1, 0) == 0;
}

static GBytes *ask(HelperClient *client, const CodeFile *file, HelperQuery query,
                   int64_t deadline_ns)
{
    uint32_t size = 0;

    // If the helper has died since the last request, start another, so that this file does not get
    // the failure.
    if (!is_running(client)) {
        stop(client);
    }
    if ((client->socket >= 0 || start(client)) && send_request(client, file, query) &&
        receive(client, &size, sizeof size, deadline_ns) && size <= HELPER_ANSWER_SIZE_MAX) {
        g_autofree void *answer = g_malloc(size);
        if (receive(client, answer, size, deadline_ns)) {
            return g_bytes_new_take(g_steal_pointer(&answer), size);
        }
    }
    stop(client);
    return NULL;
}

GBytes *helper_client_ask(HelperClient *client, const CodeFile *file, bool with_dwarf,
                          const uint64_t *addresses, size_t count, int64_t deadline_ns)
{
    return ask(client, file, (HelperQuery){with_dwarf, addresses, count, ""}, deadline_ns);
}

GBytes *helper_client_search(HelperClient *client, const CodeFile *file, const char *function,
                             int64_t deadline_ns)
{
    return ask(client, file, (HelperQuery){.search = function}, deadline_ns);
}
