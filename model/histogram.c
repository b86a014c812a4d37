#include "model/histogram.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "model/sort_key.h"

const char *histogram_name(const char *event)
{
    return g_str_has_prefix(event, HISTOGRAM_PREFIX) ? event + strlen(HISTOGRAM_PREFIX) : NULL;
}

static bool needs_stacks(const char *name)
{
    SortKey key;

    return sort_key_parse(name, &key, NULL) && key.scope > SCOPE_TASK;
}

bool histogram_check_query(const Pfleet__Query *query, GError **error)
{
    const char *wrong = query->n_focus > 0 ? "--focus" : NULL;

    for (size_t i = 0; i < query->n_keys; i++) {
        wrong = needs_stacks(query->keys[i]) ? query->keys[i] : wrong;
    }
    for (size_t i = 0; i < query->n_selectors; i++) {
        wrong = needs_stacks(query->selectors[i]->key) ? query->selectors[i]->key : wrong;
    }
    return wrong == NULL || fail(error, ERROR_USAGE,
                                 "a histogram has no stacks, so %s does not apply\n"
                                 "hint: sort and select by host, comm, cgroup or time",
                                 wrong);
}

static uint64_t width_at(uint64_t value)
{
    uint64_t power_of_two = UINT64_C(1) << (63 - __builtin_clzll(value | BUCKETS_PER_DOUBLING));

    return power_of_two / BUCKETS_PER_DOUBLING;
}

uint64_t bucket_low(uint64_t value)
{
    return value & ~(width_at(value) - 1);
}

uint64_t bucket_high(uint64_t low)
{
    return low + width_at(low);
}

bool bucket_is_valid(uint64_t low)
{
    return low < HISTOGRAM_LIMIT && bucket_low(low) == low;
}

uint64_t bucket_estimate(uint64_t low, uint64_t count, double mean)
{
    double most = (double)(bucket_high(low) - 1);
    bool is_inside = mean >= (double)low && mean <= most;

    if (is_inside && (count == 1 || mean == (double)low || mean == most)) {
        return (uint64_t)mean;
    }
    return low + width_at(low) / 2;
}

BinFrame bin_format(const Bin *bin)
{
    BinFrame frame;

    snprintf(frame.text, sizeof frame.text, "%" PRIu64 " %s %s", bin->low, bin->key, bin->error);
    g_strchomp(frame.text);
    return frame;
}

// Takes a space and the word after it, if there is one.
static const char *take_word(const char *text, char word[BIN_WORD_SIZE])
{
    size_t length = *text == ' ' ? strcspn(text + 1, " ") : 0;

    if (length == 0 || length >= BIN_WORD_SIZE) {
        return text;
    }
    memcpy(word, text + 1, length);
    return text + 1 + length;
}

bool bin_parse(const char *frame, Bin *bin)
{
    char *rest = NULL;

    *bin = (Bin){.low = g_ascii_strtoull(frame, &rest, 10)};
    return g_ascii_isdigit(*frame) && bucket_is_valid(bin->low) &&
           *take_word(take_word(rest, bin->key), bin->error) == '\0';
}
