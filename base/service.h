// What a daemon tells systemd. Without it, or before service_ready(), these do nothing.
#pragma once

// Ends the start-up of a Type=notify unit.
void service_ready(void);

// Call it on every turn of the main loop, so that a loop that hangs gets the daemon restarted.
// It does nothing on other threads than the one that called service_ready().
void service_feed_watchdog(void);
