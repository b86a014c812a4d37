#include "cli/top/top.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/top/terminal.h"
#include "query/reply/main_event.h"

// How often a query that is under way has its age redrawn.
#define REDRAW_NS (500 * NS_PER_MS)

// The delay between queries until the local collector has sent its first batch.
#define FIRST_DELAY_NS (200 * NS_PER_MS)

void top_clear(Top *top)
{
    page_loader_clear(&top->loader);
    while (top->page != NULL) {
        top->page = page_close(top->page);
    }
    g_free(top->event);
}

static bool query_if_due(Top *top, GError **error)
{
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < top->next_query_ns) {
        return true;
    }
    top->is_last_query = top->loader.local != NULL && local_collector_fd(top->loader.local) < 0;
    top->query_start_ns = now_ns;
    top->next_query_ns = INT64_MAX;
    return page_loader_start(&top->loader, top->page, error);
}

// A mistake on the command line ends the program; what goes wrong later is shown, and tried again.
static bool take_result(Top *top, GError **error)
{
    TopPage *page = top->page;
    LocalCollector *local = top->loader.local;
    bool is_starting = local != NULL && local_collector_history(local)->size == 0;

    if (top->event == NULL && error_is(page->failure, ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&page->failure));
        return false;
    }
    if (top->event == NULL && page->reply != NULL) {
        size_t index = main_event_index(page->reply, top->loader.view->selection.query);
        top->event = g_strdup(page->reply->profiles[index]->event);
    }
    page_update_list(page, top->event);
    top->has_ended = top->is_last_query;
    if (!top->has_ended && (!top->is_paused || page->failure != NULL)) {
        top->next_query_ns = clock_monotonic_ns() + (is_starting ? FIRST_DELAY_NS : top->delay_ns);
    }
    return true;
}

static void wait_for_events(Top *top, int signal_fd)
{
    const LocalCollector *local = top->loader.local;
    struct pollfd fds[] = {
        {STDIN_FILENO, POLLIN},
        {signal_fd, POLLIN},
        {page_loader_fd(&top->loader), POLLIN},
        {local != NULL ? local_collector_fd(local) : -1, POLLIN},
    };

    poll(fds, G_N_ELEMENTS(fds),
         clock_timeout_ms(MIN(top->next_query_ns, clock_monotonic_ns() + REDRAW_NS)));
    top->is_done = (fds[0].revents & ~POLLIN) != 0 || fds[1].revents != 0;
}

// The reply is taken before the keys, which may change the page that it belongs to.
static bool step(Top *top, int signal_fd, GError **error)
{
    LocalCollector *local = top->loader.local;

    if (!query_if_due(top, error)) {
        return false;
    }
    top_draw(top);
    wait_for_events(top, signal_fd);
    if (top->is_done) {
        return true;
    }
    if ((local != NULL && !local_collector_receive(local, !top->is_paused, error)) ||
        (page_loader_receive(&top->loader, top->page) && !take_result(top, error))) {
        return false;
    }
    for (int key; !top->is_done && (key = terminal_read_key()) != PRESS_NONE;) {
        top_press(top, key);
    }
    return true;
}

bool top_run(Top *top, int signal_fd, GError **error)
{
    bool succeeded = terminal_open(error);

    while (succeeded && !top->is_done) {
        succeeded = step(top, signal_fd, error);
    }
    terminal_close();
    return succeeded;
}
