#include "cli/top/top.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/top/terminal.h"

// How often a query that is under way has its age redrawn.
#define REDRAW_NS (500 * NS_PER_MS)

// While this machine has given nothing yet.
#define FIRST_DELAY_NS (200 * NS_PER_MS)

void top_clear(Top *top)
{
    feed_clear(&top->feed);
    while (top->page != NULL) {
        top->page = page_close(top->page);
    }
    g_free(top->event);
}

static bool ask_if_due(Top *top, GError **error)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < top->next_ask_ns) {
        return true;
    }
    top->is_asking_after_end = top->feed.machine != NULL && machine_fd(top->feed.machine) < 0;
    top->asked_ns = now_ns;
    top->next_ask_ns = INT64_MAX;
    return feed_ask(&top->feed, top->page, error);
}

// A mistake on the command line ends the program; what goes wrong later is shown, and tried again.
static bool take_answer(Top *top, GError **error)
{
    Page *page = top->page;
    const Machine *machine = top->feed.machine;
    bool is_starting = machine != NULL && machine_history(machine)->size == 0;

    if (top->event == NULL && error_is(page->failure, ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&page->failure));
        return false;
    }
    page_list(page, top->event);
    if (top->event == NULL && page->listing != NULL) {
        top->event = g_strdup(page->listing->profile->event);
    }
    top->has_ended = top->is_asking_after_end;
    if (!top->has_ended && (!top->is_paused || page->failure != NULL)) {
        top->next_ask_ns = clock_monotonic_ns() + (is_starting ? FIRST_DELAY_NS : top->delay_ns);
    }
    return true;
}

static void wait_for_events(Top *top, int signal_fd)
{
    const Machine *machine = top->feed.machine;
    struct pollfd fds[] = {
        {STDIN_FILENO, POLLIN},
        {signal_fd, POLLIN},
        {feed_fd(&top->feed), POLLIN},
        {machine != NULL ? machine_fd(machine) : -1, POLLIN},
    };

    poll(fds, G_N_ELEMENTS(fds),
         clock_timeout_ms(MIN(top->next_ask_ns, clock_monotonic_ns() + REDRAW_NS)));
    top->is_done = (fds[0].revents & ~POLLIN) != 0 || fds[1].revents != 0;
}

// The answer is taken before the keys, which may change the page that it is for.
static bool step(Top *top, int signal_fd, GError **error)
{
    Machine *machine = top->feed.machine;

    if (!ask_if_due(top, error)) {
        return false;
    }
    top_draw(top);
    wait_for_events(top, signal_fd);
    if (top->is_done) {
        return true;
    }
    if ((machine != NULL && !machine_receive(machine, !top->is_paused, error)) ||
        (feed_receive(&top->feed, top->page) && !take_answer(top, error))) {
        return false;
    }
    for (int key; !top->is_done && (key = terminal_read_key()) != PRESS_NONE;) {
        top_press(top, key);
    }
    return true;
}

bool top_run(Top *top, int signal_fd, GError **error)
{
    bool is_well = terminal_open(error);

    while (is_well && !top->is_done) {
        is_well = step(top, signal_fd, error);
    }
    terminal_close();
    return is_well;
}
