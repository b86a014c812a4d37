#include "cli/terminal/output.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

// A shell's exit statuses.
enum {
    NOT_EXECUTABLE = 126,
    NOT_FOUND = 127,
};

static volatile sig_atomic_t reader_left;

static void on_broken_pipe(int number)
{
    reader_left = true;
}

// This sets a handler and not SIG_IGN, which the commands that we run would inherit.
void output_init(void)
{
    static char buffer[65536]; // what a pipe holds
    struct sigaction action = {.sa_handler = on_broken_pipe, .sa_flags = SA_RESTART};

    sigaction(SIGPIPE, &action, NULL);
    if (!isatty(STDOUT_FILENO)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    }
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL && value[0] != '\0';
}

// Returns NULL if the user wants no pager, or none is installed.
static FILE *start_pager(void)
{
    g_autofree char *less = g_find_program_in_path("less");
    const char *pager = getenv("PAGER") != NULL ? getenv("PAGER") : less;

    if (pager == NULL || pager[0] == '\0') {
        return NULL;
    }
    setenv("LESS", "FRX", false);    // quit if it all fits, pass colours, leave the text on screen
    FILE *pipe = popen(pager, "we"); // NOLINT(cert-env33-c): PAGER is a shell command
    if (pipe != NULL) {
        signal(SIGINT, SIG_IGN); // it is meant for the pager, which must give the terminal back
    }
    return pipe;
}

Printer output_open(OutputFormat format)
{
    Printer printer = {.file = stdout, .format = format};
    struct winsize size = {0};

    if (format != FORMAT_TEXT || !isatty(STDOUT_FILENO)) {
        return printer;
    }
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    printer.width = size.ws_col;
    if (g_strcmp0(getenv("TERM"), "dumb") != 0) {
        FILE *pager = start_pager();
        printer.file = pager != NULL ? pager : stdout;
        printer.colour = !is_set("NO_COLOR");
    }
    return printer;
}

bool output_close(Printer *printer, GError **error)
{
    if (printer->file == stdout) {
        return output_flush(stdout, "standard output", error);
    }
    fflush(printer->file); // or pclose() would report a pager that quit early instead of its status
    int status = pclose(g_steal_pointer(&printer->file));
    if (WIFEXITED(status) &&
        (WEXITSTATUS(status) == NOT_EXECUTABLE || WEXITSTATUS(status) == NOT_FOUND)) {
        return fail(error, ERROR_FAILED,
                    "cannot run the pager\nhint: correct PAGER, or set PAGER= to do without");
    }
    return true;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool output_check_not_source(const char *path, const char *source, GError **error)
{
    return !is_same_file(path, source) ||
           fail(error, ERROR_USAGE, "%s is the database being read\nhint: give -o another name",
                path);
}

bool output_check_svg(const char *path, GError **error)
{
    return strcmp(path, "-") == 0 || g_ascii_strcasecmp(strrchr(path, '.') ?: "", ".svg") == 0 ||
           fail(error, ERROR_USAGE, "the chart is SVG\nhint: end the name in .svg");
}

FILE *output_create(const char *path, const char *source, GError **error)
{
    if (!output_check_not_source(path, source, error)) {
        return NULL;
    }
    FILE *file = fopen(path, "we");
    if (file == NULL) {
        error_set_errno(error, "cannot create %s", path);
        error_hint(error, "give -o another name");
    }
    return file;
}

bool output_flush(FILE *file, const char *name, GError **error)
{
    bool written = fflush(file) == 0 && !ferror(file);

    return written || reader_left || fail_errno(error, "cannot write to %s", name);
}
