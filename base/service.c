#include "base/service.h"

#include <systemd/sd-daemon.h>

#include "base/clock.h"

static _Thread_local int64_t feeding_interval_ns; // 0 without a watchdog
static _Thread_local int64_t next_feeding_ns;

void service_ready(void)
{
    uint64_t timeout_us = 0;

    if (sd_watchdog_enabled(false, &timeout_us) > 0) {
        feeding_interval_ns = (int64_t)timeout_us * 1000 / 4;
    }
    sd_notify(false, "READY=1");
}

void service_feed_watchdog(void)
{
    if (feeding_interval_ns > 0 && clock_monotonic_ns() >= next_feeding_ns) {
        next_feeding_ns = clock_monotonic_ns() + feeding_interval_ns;
        sd_notify(false, "WATCHDOG=1");
    }
}
