// `pfleet top`: a stack of pages, of which the uppermost is kept fresh, and the keys that change
// it.
#pragma once

#include "cli/top/feed.h"

typedef enum {
    MODE_BROWSING,
    MODE_FILTERING, // keys go to the page's filter
    MODE_HELP,
} Mode;

// The caller sets the first four.
typedef struct {
    Feed feed;
    Page *page;
    const char *source_name;
    int64_t delay_ns; // from an answer to the next query

    Mode mode;
    char *event;        // the one shown; NULL until the first answer
    const char *remark; // on the last key, until the next
    bool is_paused;
    bool is_asking_after_end; // of this machine's target
    bool has_ended;           // and that query has been answered
    bool is_done;
    int64_t asked_ns;    // monotonic, as the next is
    int64_t next_ask_ns; // 0 asks at once, in place of a query under way
} Top;

void top_clear(Top *top);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

// Runs until the user quits, or until `signal_fd` is readable.
bool top_run(Top *top, int signal_fd, GError **error);

// For the files that implement the above.
void top_press(Top *top, int key);
void top_draw(Top *top);
size_t top_rows_shown(void);
