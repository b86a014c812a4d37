#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

static const struct {
    const char *suffix;
    int64_t ns;
} time_units[] = {
    {"d", NS_PER_DAY},    {"h", NS_PER_HOUR},   {"ms", NS_PER_MS},
    {"m", NS_PER_MINUTE}, {"s", NS_PER_SECOND},
};

bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *number, GError **error)
{
    if (!g_ascii_string_to_unsigned(text, 10, least, most, number, NULL)) {
        return fail(error, ERROR_USAGE, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                    text, least, most);
    }
    return true;
}

bool percent_parse(const char *text, double most, double *percent, GError **error)
{
    char *end = NULL;

    *percent = g_ascii_strtod(text, &end);
    bool whole = end != text && end[*end == '%'] == '\0';
    return (whole && *percent >= 0 && *percent <= most) ||
           fail(error, ERROR_USAGE, "'%s' is not a percentage from 0 to %.0f", text, most);
}

// Reads digits with an optional fraction; strtod alone would also take "1e3" and "0x1d".
static bool take_decimal(const char **at, double *value)
{
    size_t length = strspn(*at, "0123456789.");
    g_autofree char *digits = g_strndup(*at, length);
    char *end = NULL;

    *value = g_ascii_strtod(digits, &end);
    *at += length;
    return length > 0 && *end == '\0';
}

static bool take_time_unit(const char **at, int64_t *unit_ns)
{
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        if (g_str_has_prefix(*at, time_units[i].suffix)) {
            *at += strlen(time_units[i].suffix);
            *unit_ns = time_units[i].ns;
            return true;
        }
    }
    return false;
}

bool duration_parse(const char *text, int64_t *duration_ns, GError **error)
{
    const char *at = text;
    double total_ns = 0;

    do {
        double count = 0;
        int64_t unit_ns = 0;
        if (!take_decimal(&at, &count) || !take_time_unit(&at, &unit_ns)) {
            return fail(error, ERROR_USAGE,
                        "'%s' is not a duration\nhint: write 500ms, 10s, 5m, 2h, 7d or 1h30m",
                        text);
        }
        total_ns += count * (double)unit_ns;
    } while (*at != '\0');

    if (total_ns > 36500.0 * NS_PER_DAY) {
        return fail(error, ERROR_USAGE, "'%s' is longer than the limit of 100 years", text);
    }
    *duration_ns = (int64_t)(total_ns + 0.5);
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "KMGT";
    const char *at = text;
    double size = 0;
    bool valid = take_decimal(&at, &size);
    const char *prefix = *at != '\0' ? strchr(prefixes, g_ascii_toupper(*at)) : NULL;

    if (prefix != NULL) {
        size *= (double)(UINT64_C(1) << (10 * (prefix - prefixes + 1)));
        at += at[1] == 'i' ? 2 : 1;
    }
    if (!valid || (*at != '\0' && strcmp(at, "B") != 0) || size >= 0x1p63) {
        return fail(error, ERROR_USAGE, "'%s' is not a size\nhint: write 4096, 64M or 2G", text);
    }
    *bytes = (uint64_t)size;
    return true;
}

ShortText short_printf(const char *format, ...)
{
    ShortText result;
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

// With a point before the last `places` digits, if there are any.
static ShortText format_digits(Sum sum, size_t places, bool grouped)
{
    char digits[sizeof(ShortText)];
    char *at = digits + sizeof digits;
    ShortText result;

    *--at = '\0';
    for (size_t count = 0; sum > 0 || count <= places; count++) {
        if (count > 0 && (grouped ? count % 3 == 0 : count == places)) {
            *--at = grouped ? ',' : '.';
        }
        Sum rest = sum <= UINT64_MAX ? (uint64_t)sum / 10 : sum / 10; // the first is far quicker
        *--at = (char)('0' + (sum - 10 * rest));
        sum = rest;
    }
    memcpy(result.text, at, (size_t)(digits + sizeof digits - at));
    return result;
}

ShortText decimal_format(double number, int places)
{
    double scaled = number;

    for (int i = 0; i < places; i++) {
        scaled *= 10;
    }
    // Near a tie, the rounding in that product might decide it.
    bool is_simple = scaled >= 0 && scaled < 1e9 && fabs(scaled - rint(scaled)) < 0.499;
    return is_simple ? format_digits((uint64_t)rint(scaled), (size_t)places, false)
                     : short_printf("%.*f", places, number);
}

ShortText sum_format(Sum sum)
{
    return format_digits(sum, 0, false);
}

ShortText sum_format_grouped(Sum sum)
{
    return format_digits(sum, 0, true);
}

static const char *const magnitudes[] = {"", "K", "M", "G", "T", "P"};

ShortText sum_format_rounded(Sum sum)
{
    size_t magnitude = 0;

    for (; sum >= 10000 && magnitude + 1 < G_N_ELEMENTS(magnitudes); magnitude++) {
        sum = (sum + 500) / 1000;
    }
    return short_printf("%s%s", sum_format(sum).text, magnitudes[magnitude]);
}

ShortText rate_format(double per_second)
{
    size_t magnitude = 0;

    for (; per_second >= 999.95 && magnitude + 1 < G_N_ELEMENTS(magnitudes); magnitude++) {
        per_second /= 1000;
    }
    return short_printf("%.1f %s/s", per_second, magnitudes[magnitude]);
}

ShortText duration_format(int64_t duration_ns)
{
    ShortText result = {""};

    if (duration_ns < NS_PER_SECOND) {
        return short_printf("%" PRId64 "ms", duration_ns / NS_PER_MS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        int64_t count = duration_ns / time_units[i].ns;
        if (count > 0 && time_units[i].ns >= NS_PER_SECOND) {
            result = short_printf("%s%" PRId64 "%s", result.text, count, time_units[i].suffix);
            duration_ns %= time_units[i].ns;
        }
    }
    return result;
}
