// Asks a source or this machine for a page, in the background, one query at a time.
#pragma once

#include "cli/top/machine.h"
#include "cli/top/page.h"
#include "cli/top/worker.h"
#include "cli/views/view.h"

// The caller sets the first three.
typedef struct {
    View *view;
    Machine *machine; // NULL to ask the view's source
    int64_t window_ns;
    int64_t until_ns; // holds an aggregator's or a file's range still; 0 follows the newest data

    Worker *worker;
    GSList *abandoned;
} Feed;

void feed_clear(Feed *feed);

// Cancels the query that is under way, if there is one.
bool feed_ask(Feed *feed, const Page *page, GError **error);

// Readable when feed_receive() has work to do; -1 without a query.
int feed_fd(const Feed *feed);

// Never waits. True once the query has ended: the page then has its reply or its failure. After a
// failure it keeps its last reply, unless there is no data now.
bool feed_receive(Feed *feed, Page *page);
