#include "aggregator/store/filter.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

static const char *label_value(const Origin *origin, const char *key)
{
    for (const char *const *label = origin->labels; *label != NULL; label += 2) {
        if (strcmp(label[0], key) == 0) {
            return label[1];
        }
    }
    return "";
}

const char *origin_value(const Origin *origin, const SortKey *key)
{
    switch (key->id) {
    case KEY_HOST:
        return origin->host;
    case KEY_KERNEL:
        return origin->kernel;
    case KEY_CPU_MODEL:
        return origin->cpu_model;
    case KEY_LABEL:
        return label_value(origin, key->label);
    default:
        return "";
    }
}

bool filter_check_alive(const Filter *filter, GError **error)
{
    if (filter->watch != NULL && !watch_allows(filter->watch)) {
        return fail(error, ERROR_FAILED, "the query was cancelled");
    }
    return filter->deadline_ns == 0 || clock_monotonic_ns() <= filter->deadline_ns ||
           fail(error, ERROR_FAILED,
                "the query ran out of time\nhint: ask for less, with --since, --until or --host");
}

bool filter_matches(const Filter *filter, Globs globs, const char *text)
{
    return filter_check_alive(filter, NULL) && text_matches_any(globs.items, globs.count, text);
}

bool filter_keeps_origin(const Filter *filter, const Origin *origin)
{
    for (size_t i = 0; i < filter->condition_count; i++) {
        const Condition *condition = &filter->conditions[i];
        if (condition->key.scope == SCOPE_BATCH &&
            !filter_matches(filter, condition->globs, origin_value(origin, &condition->key))) {
            return false;
        }
    }
    return true;
}

bool filter_keeps(const Filter *filter, KeySet keys, const char *const values[static KEY_COUNT])
{
    for (size_t i = 0; i < filter->condition_count; i++) {
        const Condition *condition = &filter->conditions[i];
        if ((keys & KEY_BIT(condition->key.id)) != 0 &&
            !filter_matches(filter, condition->globs, values[condition->key.id])) {
            return false;
        }
    }
    return true;
}

bool order_names_host(Globs globs, GStrv allowed, const char *host)
{
    return text_matches_any(globs.items, globs.count, host) &&
           (allowed == NULL || text_matches_any(allowed, g_strv_length(allowed), host));
}

char *unnamed_function_name(const char *dso, uint64_t start)
{
    return g_strdup_printf("%s+0x%" PRIx64, dso, start);
}

ThreadValues thread_values(uint32_t pid, uint32_t tid, bool has_comm)
{
    if (pid == 0 && tid == 0 && !has_comm) {
        return (ThreadValues){0};
    }
    bool has_pid = pid != 0 || tid == 0; // `perf script` may give only the tid
    return (ThreadValues){has_pid ? sum_format(pid) : (Short){""}, sum_format(tid)};
}
