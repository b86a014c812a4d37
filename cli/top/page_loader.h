// Runs a page's query in the background, on a source or on the local collector, one at a time.
#pragma once

#include "cli/top/local_collector.h"
#include "cli/top/page.h"
#include "cli/top/subprocess.h"
#include "cli/views/view.h"

// The caller sets the first three.
typedef struct {
    View *view;
    LocalCollector *local; // NULL to ask the view's source
    int64_t window_ns;
    int64_t until_ns; // the fixed end of a source's range; 0 follows the newest data

    Subprocess *process;
    GSList *abandoned; // cancelled processes that have not ended yet
} PageLoader;

void page_loader_clear(PageLoader *loader);

// Starts the page's query, and cancels the one that is under way.
bool page_loader_start(PageLoader *loader, const TopPage *page, GError **error);

// Readable when page_loader_receive() has work to do; -1 without a query.
int page_loader_fd(const PageLoader *loader);

// Never waits. True once the query has ended: the page then has its reply or its failure. After a
// failure it keeps its last reply, unless there is no data now.
bool page_loader_receive(PageLoader *loader, TopPage *page);
