#include "agent/uplink/wall_clock.h"

#include "base/clock.h"
#include "model/batch_check.h"

int64_t wall_clock_own_booted_ns(void)
{
    return clock_wall_ns() - clock_uptime_ns();
}

WallClock wall_clock_own(void)
{
    return (WallClock){clock_boot_id(), wall_clock_own_booted_ns()};
}

bool wall_clock_offset_is_tolerated(int64_t offset_ns)
{
    return ABS(offset_ns) <= CLOCK_TOLERANCE_NS;
}

// The clock may have been set while the window was open. The batch's start came from the old clock
// or the new one: from whichever puts the window's end nearer to now.
void wall_clock_stamp(WallClock *own, Pfleet__Batch *batch)
{
    int64_t implied_ns = batch->start_ns + (int64_t)batch->duration_ns - clock_uptime_ns();
    int64_t present_ns = wall_clock_own_booted_ns();

    if (ABS(implied_ns - present_ns) <= ABS(implied_ns - own->booted_ns)) {
        own->booted_ns = present_ns;
    }
    batch->boot_id = own->boot_id;
    batch->booted_ns = own->booted_ns;
}

// The server read its clock at some time between the request and now. The estimate moves only as
// far as needed to fit that range, so a slow ack does not look like a wrong clock.
void wall_clock_learn(WallClock *server, int64_t server_time_ns, int64_t sent_ns)
{
    if (server_time_ns > 0 && server_time_ns <= BATCH_START_MAX_NS) {
        int64_t earliest_ns = server_time_ns - clock_uptime_ns();
        server->booted_ns = CLAMP(server->booted_ns, earliest_ns, server_time_ns - sent_ns);
    }
}

// The clock of an earlier boot cannot be checked. It is trusted, unless it puts the batch after
// this boot began.
static int64_t booted_ns_of(const WallClock *server, const Pfleet__Batch *batch)
{
    if (batch->boot_id != 0 && batch->boot_id == server->boot_id) {
        return batch->booted_ns;
    }
    return batch->start_ns > server->booted_ns ? wall_clock_own_booted_ns() : server->booted_ns;
}

bool wall_clock_correct(const WallClock *server, Pfleet__Batch *batch)
{
    __int128 offset_ns = (__int128)booted_ns_of(server, batch) - server->booted_ns;
    __int128 start_ns = batch->start_ns - offset_ns;

    if (ABS(offset_ns) <= CLOCK_TOLERANCE_NS || start_ns < 0 || start_ns > BATCH_START_MAX_NS) {
        return false;
    }
    batch->start_ns = (int64_t)start_ns;
    batch->clock_offset_ns = (int64_t)offset_ns;
    return true;
}
