#include "base/clock.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/files.h"

// The year 2255; nanoseconds overflow soon after.
#define LAST_SECOND INT64_C(9000000000)

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_uptime_ns(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

uint64_t clock_boot_id(void)
{
    g_autofree char *uuid = file_read("/proc/sys/kernel/random/boot_id");
    const char *last_group = uuid != NULL ? strrchr(uuid, '-') : NULL;

    return last_group != NULL ? g_ascii_strtoull(last_group + 1, NULL, 16) : 0;
}

int clock_timeout_ms(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_monotonic_ns();

    return left_ns <= 0 ? 0 : (int)MIN(left_ns / NS_PER_MS + 1, INT_MAX);
}

static ShortText format_local(int64_t moment_ns, const char *format)
{
    ShortText result = {""};
    time_t seconds = moment_ns / NS_PER_SECOND;
    struct tm fields;

    strftime(result.text, sizeof result.text, format, localtime_r(&seconds, &fields));
    return result;
}

static bool has_shape(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

// Fills in the time of day or the seconds, which GDateTime insists on.
static bool parse_date_time(const char *text, int64_t *moment_ns)
{
    const char *missing = has_shape("^[-\\d]{10}$", text)                    ? "T00:00:00"
                          : has_shape("^[-\\d]{10}[ T]\\d\\d:\\d\\d$", text) ? ":00"
                                                                             : "";
    g_autofree char *whole = g_strconcat(text, missing, NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, local);

    if (time == NULL || ABS(g_date_time_to_unix(time)) > LAST_SECOND) {
        return false;
    }
    *moment_ns = g_date_time_to_unix(time) * NS_PER_SECOND +
                 g_date_time_get_microsecond(time) * INT64_C(1000);
    return true;
}

static bool parse_time_on_day(const char *text, int64_t day_ns, int64_t *moment_ns)
{
    g_autofree char *whole = g_strdup_printf("%s %s%s", format_local(day_ns, "%F").text,
                                             text[1] == ':' ? "0" : "", text);

    return parse_date_time(whole, moment_ns);
}

static bool parse_moment(const char *text, int64_t now_ns, int64_t *moment_ns)
{
    int64_t ago_ns = 0;

    if (strcmp(text, "now") == 0 || duration_parse(text, &ago_ns, NULL)) {
        *moment_ns = now_ns - ago_ns;
        return true;
    }
    if (has_shape("^@\\d{1,10}(\\.\\d{1,9})?$", text)) {
        char *fraction = NULL;
        int64_t seconds = g_ascii_strtoll(text + 1, &fraction, 10);
        *moment_ns = MIN(seconds, LAST_SECOND) * NS_PER_SECOND +
                     (int64_t)(g_ascii_strtod(fraction, NULL) * 1e9 + 0.5);
        return true;
    }
    if (has_shape("^\\d?\\d:\\d\\d(:\\d\\d)?$", text)) {
        return parse_time_on_day(text, now_ns, moment_ns) &&
               (*moment_ns <= now_ns || parse_time_on_day(text, now_ns - NS_PER_DAY, moment_ns));
    }
    return parse_date_time(text, moment_ns);
}

bool moment_parse(const char *text, int64_t now_ns, int64_t *moment_ns, GError **error)
{
    if (!parse_moment(text, now_ns, moment_ns)) {
        return fail(error, ERROR_USAGE,
                    "'%s' is not a time\nhint: write 15m (ago), now, 14:30, 2026-12-25, "
                    "'2026-12-25 14:30', 2026-12-25T14:30:00Z or @1798209000",
                    text);
    }
    return true;
}

bool moment_is_relative(const char *text)
{
    return strcmp(text, "now") == 0 || duration_parse(text, &(int64_t){0}, NULL);
}

ShortText moment_format_rfc3339(int64_t moment_ns)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time = g_date_time_add(epoch, moment_ns / 1000);
    g_autofree char *text = g_date_time_format_iso8601(time);

    return short_printf("%s", text);
}

ShortText moment_format(int64_t moment_ns)
{
    return format_local(moment_ns, "%F %T");
}

ShortText moment_format_range(int64_t since_ns, int64_t until_ns)
{
    const char *time = until_ns - since_ns >= 30 * NS_PER_MINUTE ? "%R" : "%T";
    ShortText first_day = format_local(since_ns, "%F ");
    ShortText last_day = format_local(until_ns, "%F ");

    return short_printf("%s%s to %s%s %s", first_day.text, format_local(since_ns, time).text,
                        strcmp(first_day.text, last_day.text) == 0 ? "" : last_day.text,
                        format_local(until_ns, time).text, format_local(until_ns, "%Z").text);
}
