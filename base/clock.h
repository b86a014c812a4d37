// The clocks, and moments as people write them. A moment is nanoseconds since 1970 in UTC.
#pragma once

#include "base/units.h"

// Clocks that are this close agree.
#define CLOCK_TOLERANCE_NS (5 * NS_PER_SECOND)

int64_t clock_wall_ns(void);
int64_t clock_monotonic_ns(void);
int64_t clock_uptime_ns(void); // since this host booted, suspension included

// Random for each boot of a kernel, so two programs that share it read the same clocks. It has 48
// bits, and is 0 if it cannot be read.
uint64_t clock_boot_id(void);

// The time left until a monotonic deadline, rounded up, as poll() takes it.
int clock_timeout_ms(int64_t deadline_ns);

// Reads a duration ago, "now", "2026-12-25", "14:30", "2026-12-25 14:30[:05]" (local), RFC 3339 or
// "@EPOCH". A bare time of day is the latest one that is not in the future.
bool moment_parse(const char *text, int64_t now_ns, int64_t *moment_ns, GError **error);

// Whether the text is "now" or a duration ago.
bool moment_is_relative(const char *text);

ShortText moment_format_rfc3339(int64_t moment_ns); // in UTC, with a fraction where there is one
ShortText moment_format(int64_t moment_ns);         // local: 2026-12-25 13:00:05
ShortText moment_format_range(int64_t since_ns, int64_t until_ns); // 2026-12-25 13:00 to 14:00 UTC
