#include "http/query_worker.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "http/http.h"

// The exit status of a worker whose handler failed is this plus the ErrorCode.
enum {
    STATUS_OF_ERRORS = 100
};

static void append_field(GString *request, const char *text)
{
    g_string_append_len(request, text, (gssize)strlen(text) + 1);
}

// The request is the path and then each name and value, each followed by a NUL. It is in a file in
// memory because, unlike a pipe, that never makes the server wait.
int query_worker_encode_request(const QueryRoute *route, const GArray *parameters, GError **error)
{
    g_autoptr(GString) request = g_string_new(NULL);
    auto_fd fd = memfd_create("request", MFD_CLOEXEC);

    append_field(request, route->path);
    for (size_t i = 0; i < parameters->len; i++) {
        append_field(request, g_array_index(parameters, HttpParameter, i).name);
        append_field(request, g_array_index(parameters, HttpParameter, i).value);
    }
    if (fd < 0 || pwrite(fd, request->str, request->len, 0) != (ssize_t)request->len) {
        error_set_errno(error, "cannot pass the request to a worker");
        return -1;
    }
    return g_steal_fd(&fd);
}

// NULL at the end of the request.
static const char *read_field(Arena *arena)
{
    g_autofree char *text = NULL;
    size_t capacity = 0;

    return getdelim(&text, &capacity, '\0', stdin) > 0 ? arena_strdup(arena, text) : NULL;
}

static bool handle_request(SourceOpener *open_source, void *opener_context, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(HttpParameter));
    const QueryRoute *route = query_route_find(read_field(arena) ?: "");
    QueryCall call = {
        .parameters = parameters,
        .arena = arena,
        .body = stdout,
        .open_source = open_source,
        .opener_context = opener_context,
    };

    if (route == NULL) {
        return fail(error, ERROR_USAGE, "only the server of `pfleet web` can start a worker");
    }
    for (const char *name; (name = read_field(arena)) != NULL;) {
        HttpParameter parameter = {.name = name, .value = read_field(arena) ?: ""};
        g_array_append_val(parameters, parameter);
    }
    return route->handle(&call, error);
}

int query_worker_run(SourceOpener *open_source, void *opener_context)
{
    g_autoptr(GError) error = NULL;

    if (handle_request(open_source, opener_context, &error)) {
        return 0;
    }
    fputs(error->message, stdout);
    return STATUS_OF_ERRORS + (error->domain == PFLEET_ERROR ? error->code : ERROR_FAILED);
}

bool query_worker_check_end(int wait_status, const char *output, GError **error)
{
    if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) >= STATUS_OF_ERRORS) {
        return fail(error, WEXITSTATUS(wait_status) - STATUS_OF_ERRORS, "%s", output);
    }
    if (!g_spawn_check_wait_status(wait_status, error)) {
        g_prefix_error(error, "the query failed: ");
        return error_hint(error, "run the same query with `pfleet` in a terminal to see why");
    }
    return true;
}
