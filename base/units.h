// Numbers, durations and sizes, read from people and written for them.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

// A sum across hosts and hours: 1,000 hosts pass 2^63 ns of CPU in 20 days.
typedef unsigned __int128 Sum __attribute__((aligned(8)));

// The parsers fail with ERROR_USAGE.
bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                  GError **error);
bool percent_parse(const char *text, double most, double *percent, GError **error); // 2.5, 10%
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);        // 500ms, 1h30m
bool size_parse(const char *text, uint64_t *bytes, GError **error);                 // 4096, 64M, 2G

// Short text returned by value, so that printf("%s", sum_format(n).text) needs no cleanup.
typedef struct {
    char text[64];
} ShortText;

ShortText short_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
ShortText decimal_format(double number, int places); // as "%.*f", but quicker
ShortText sum_format(Sum sum);                       // 1234567
ShortText sum_format_grouped(Sum sum);               // 1,234,567
ShortText sum_format_rounded(Sum sum);               // 1234, 12K, 12M
ShortText rate_format(double per_second);            // 19.9 M/s
ShortText duration_format(int64_t duration_ns);      // 250ms, 1h30m
