#include "cli/terminal/progress.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/terminal/interrupt.h"

#define QUIET_NS NS_PER_SECOND
#define REDRAW_NS (200 * NS_PER_MS)

struct Progress {
    const char *activity;
    const atomic_uint *percent;
    int64_t start_ns;
    GThread *thread;  // NULL without a terminal
    GAsyncQueue *end; // receives one item when the thread should end
};

static atomic_size_t shown_width;

// Overwrites the old text with spaces, because not every terminal has a sequence that clears a
// line. This is safe in a signal handler.
static void show(const char *text)
{
    char line[sizeof(ShortText) + 2] = "\r";
    size_t length = strlen(text);
    size_t width = MAX(length, shown_width);

    for (size_t i = 0; i < width; i++) {
        line[1 + i] = (char)(i < length ? text[i] : ' ');
    }
    line[1 + width] = '\r';
    shown_width = length;
    if (width > 0) {
        G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, line, 1 + width + (length == 0));
    }
}

static void erase(void)
{
    shown_width += shown_width > 0 ? strlen("^C") : 0;
    show("");
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

static ShortText describe(const Progress *progress)
{
    unsigned percent = progress->percent != NULL ? *progress->percent : 0;
    ShortText share = percent > 0 ? short_printf(", %u%%", MIN(percent, 100)) : (ShortText){""};

    return short_printf("%.10s: %.20s, %s%s", g_get_prgname(), progress->activity,
                        duration_format(clock_monotonic_ns() - progress->start_ns).text,
                        share.text);
}

static void *draw(void *data)
{
    const Progress *progress = data;

    for (uint64_t pause_ns = QUIET_NS;
         g_async_queue_timeout_pop(progress->end, pause_ns / 1000) == NULL; pause_ns = REDRAW_NS) {
        if (!is_in_background()) {
            show(describe(progress).text);
        }
    }
    return NULL;
}

Progress *progress_start(const char *activity, const atomic_uint *percent)
{
    Progress *progress = g_new0(Progress, 1);

    *progress = (Progress){activity, percent, clock_monotonic_ns()};
    if (isatty(STDERR_FILENO)) {
        // The thread inherits the blocked signals, so it never takes one that another thread
        // blocks.
        G_GNUC_UNUSED g_auto(InterruptHold) hold = interrupt_hold();
        interrupt_set_cleanup(erase);
        progress->end = g_async_queue_new();
        progress->thread = g_thread_new("progress", draw, progress);
    }
    return progress;
}

void progress_end(Progress *progress)
{
    if (progress->thread != NULL) {
        g_async_queue_push(progress->end, progress);
        g_thread_join(progress->thread);
        g_async_queue_unref(progress->end);
        erase();
        interrupt_set_cleanup(NULL);
    }
    g_free(progress);
}
