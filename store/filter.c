#include "store/filter.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

static const char *label_value(const HostInfo *host_info, const char *key)
{
    for (const char *const *label = host_info->labels; *label != NULL; label += 2) {
        if (strcmp(label[0], key) == 0) {
            return label[1];
        }
    }
    return "";
}

const char *host_info_value(const HostInfo *host_info, const SortKey *key)
{
    switch (key->id) {
    case KEY_HOST:
        return host_info->host;
    case KEY_KERNEL:
        return host_info->kernel;
    case KEY_CPU_MODEL:
        return host_info->cpu_model;
    case KEY_LABEL:
        return label_value(host_info, key->label);
    default:
        return "";
    }
}

bool filter_check_alive(const Filter *filter, GError **error)
{
    if (filter->monitor != NULL && !monitor_allows(filter->monitor)) {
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

// Takes the spellings that `record --cgroup` does. The root comes out as "", so that it can be
// followed by a slash like any other.
static char *normalize_cgroup(const char *glob)
{
    static const char mount[] = "/sys/fs/cgroup/";
    const char *relative = g_str_has_prefix(glob, mount) ? glob + strlen(mount) : glob;
    char *path = g_strconcat("/", relative + strspn(relative, "/"), NULL);

    for (size_t end = strlen(path); end > 0 && path[end - 1] == '/'; end--) {
        path[end - 1] = '\0';
    }
    return path;
}

static bool is_within_cgroup(const char *glob, const char *cgroup)
{
    g_autofree char *wanted = normalize_cgroup(glob);
    g_autofree char *path = g_strdup(cgroup);

    while (!text_matches(wanted, path)) {
        char *slash = strrchr(path, '/');
        if (slash == NULL) {
            return false;
        }
        *slash = '\0';
    }
    return true;
}

static bool is_service_named(const char *glob, const char *unit)
{
    g_autofree char *with_suffix = g_strconcat(glob, ".service", NULL);

    return text_matches(with_suffix, unit);
}

static bool matches_by_key(KeyId key, const char *glob, const char *value)
{
    switch (key) {
    case KEY_CGROUP:
        return is_within_cgroup(glob, value);
    case KEY_CONTAINER:
        return g_str_has_prefix(value, glob);
    case KEY_UNIT:
        return is_service_named(glob, value);
    default:
        return false;
    }
}

bool condition_matches(const Condition *condition, const char *value)
{
    for (size_t i = 0; i < condition->globs.count; i++) {
        const char *glob = condition->globs.items[i];
        if (text_matches(glob, value) ||
            (*glob != '\0' && *value != '\0' && matches_by_key(condition->key.id, glob, value))) {
            return true;
        }
    }
    return false;
}

bool filter_keeps_host_info(const Filter *filter, const HostInfo *host_info)
{
    for (size_t i = 0; i < filter->condition_count; i++) {
        const Condition *condition = &filter->conditions[i];
        if (condition->key.scope == SCOPE_BATCH &&
            !filter_matches(filter, condition->globs,
                            host_info_value(host_info, &condition->key))) {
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
            !(filter_check_alive(filter, NULL) &&
              condition_matches(condition, values[condition->key.id]))) {
            return false;
        }
    }
    return true;
}

bool admin_request_names_host(Globs globs, GStrv allowed, const char *host)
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
