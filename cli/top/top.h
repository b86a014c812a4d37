// `pfleet top`: a stack of pages, and the keys that change it. Only the page that is shown is
// refreshed.
#pragma once

#include "cli/top/page_loader.h"

typedef enum {
    MODE_BROWSING,
    MODE_FILTERING, // keys go to the page's filter
    MODE_HELP,
} TopMode;

// The caller sets the first four.
typedef struct {
    PageLoader loader;
    TopPage *page;
    const char *source_name;
    int64_t delay_ns; // from a reply to the next query

    TopMode mode;
    char *event;         // the one shown; NULL until the first reply
    const char *message; // about the last key; shown until the next
    bool is_paused;
    bool is_last_query; // it began after the local collector had ended
    bool has_ended;     // that last query has finished
    bool is_done;
    int64_t query_start_ns; // monotonic
    int64_t next_query_ns;  // monotonic; 0 starts one at once, and cancels the running one
} Top;

void top_clear(Top *top);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

// Runs until the user quits, or until `signal_fd` is readable.
bool top_run(Top *top, int signal_fd, GError **error);

// For the files that implement the above.
void top_press(Top *top, int key);
void top_draw(Top *top);
size_t top_rows_shown(void);
