// perf.data, through `perf script`: only perf knows all of its format, and where its binaries are.
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "formats/import/reader.h"

// One run of `perf script`.
typedef struct {
    GPid pid;
    Input *output; // NULL once it has ended
    int status;
} Perf;

static bool perf_start(Perf *perf, const char *const *command, int complaints_fd, GError **error)
{
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                        (complaints_fd < 0 ? G_SPAWN_STDERR_TO_DEV_NULL : 0);
    g_autoptr(GError) cause = NULL;
    int output_fd = -1;

    if (!g_spawn_async_with_pipes_and_fds(NULL, command, NULL, flags, NULL, NULL, -1, -1,
                                          complaints_fd, NULL, NULL, 0, &perf->pid, NULL,
                                          &output_fd, NULL, &cause)) {
        return fail(error, ERROR_UNSUPPORTED,
                    "it is a perf.data file, and perf cannot be run: %s\n"
                    "hint: install perf, or import the output of `perf script --header`",
                    cause->message);
    }
    perf->output = input_new(output_fd, NULL);
    return true;
}

static void perf_wait(Perf *perf)
{
    g_clear_pointer(&perf->output, input_free);
    waitpid(perf->pid, &perf->status, 0);
}

static void perf_stop(Perf *perf)
{
    if (perf->output != NULL) {
        kill(perf->pid, SIGKILL);
        perf_wait(perf);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Perf, perf_stop)

static bool check_ending(Reading *reading, int status, int complaints_fd, GError **error)
{
    char start[300] = "";
    bool has_complaint = pread(complaints_fd, start, sizeof start - 1, 0) > 0;
    const char *complaint = g_strstrip(g_strdelimit(start, "\n", ' '));

    if (status != 0) {
        return fail(
            error, ERROR_INVALID,
            "`perf script` failed: %s\nhint: check that the file is whole and yours, or import the "
            "output of `perf script --header` from where it was recorded",
            WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : complaint);
    }
    if (has_complaint) {
        reading_notice(reading, "perf says: %s", complaint);
    }
    return true;
}

bool read_perf_data(Reading *reading, GError **error)
{
    g_autofree char *file = g_strconcat("--input=", reading->path, NULL);
    const char *const stacks_command[] = {
        "perf",
        "script",
        file,
        "--header",
        "--ns",
        "--show-lost-events",
        "--max-stack=1024",
        "--fields=+pid,+period,+ip,+sym,+dso",
        NULL,
    };
    const char *const leaves_command[] = {
        "perf", "script", file, "--hide-call-graph", "--fields=ip,sym,dso", NULL,
    };
    auto_fd complaints_fd = memfd_create("perf-stderr", MFD_CLOEXEC);
    g_auto(Perf) stacks = {0};
    g_auto(Perf) leaves = {0};

    if (!perf_start(&stacks, stacks_command, complaints_fd, error) ||
        !perf_start(&leaves, leaves_command, -1, error)) {
        return false;
    }
    reading->import->percent = 0;
    Input *input = reading->input;
    reading->input = stacks.output;
    reading->leaves = leaves.output;
    bool is_read = read_perf_script(reading, error) && input_check(stacks.output, error);
    reading->input = input;
    reading->leaves = NULL;
    if (is_read) {
        perf_wait(&stacks);
    }
    return is_read && check_ending(reading, stacks.status, complaints_fd, error);
}
