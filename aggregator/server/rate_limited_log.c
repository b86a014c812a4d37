#include "aggregator/server/rate_limited_log.h"

#include "base/clock.h"
#include "base/log.h"

#define INTERVAL_NS NS_PER_SECOND

static bool may_complain(void)
{
    static int64_t next_ns;
    int64_t now_ns = clock_monotonic_ns();

    if (now_ns < next_ns) {
        return false;
    }
    next_ns = now_ns + INTERVAL_NS;
    return true;
}

void complain_of_unknown_key(const char *peer_address)
{
    if (may_complain()) {
        log_line("refused an unknown key from %s", peer_address);
    }
}

void complain_of_full_registry(const char *host)
{
    if (may_complain()) {
        log_line("captures will not reach %s: the list of connected agents is full", host);
    }
}

void complain_of_request(const PendingRequest *pending, const GError *error)
{
    pending_request_refuse(pending, error);
    if (may_complain()) {
        log_line("refused a request: %s", error->message);
    }
}
