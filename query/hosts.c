// Who reported, who is missing, and what is doubtful about them.
#include "base/text.h"
#include "query/reply_builder.h"

enum {
    SILENT_INTERVALS = 3,
};

// A batch may still be on its way this long after it was due: it waits for a commit, and agents
// leave a clock offset of up to 5 s uncorrected.
#define IN_FLIGHT_NS (5 * NS_PER_SECOND)

static bool is_silent(const HostCoverage *host, int64_t until_ns, int64_t now_ns)
{
    int64_t end_ns = MAX(MIN(until_ns, now_ns - IN_FLIGHT_NS), 0);

    return host->interval_ns > 0 && !host->is_retired &&
           (end_ns - host->last_end_ns) / SILENT_INTERVALS >= host->interval_ns;
}

static Pfleet__HostStatus *host_status(Answer *answer, const HostCoverage *host, bool silent)
{
    Arena *arena = answer->arena;
    const Origin *origin = host->origin;
    Pfleet__HostStatus *status = MESSAGE_NEW(arena, host_status);

    status->name = arena_strdup(arena, origin->host);
    status->last_seen_ns = host->last_end_ns;
    status->interval_ns = (uint64_t)host->interval_ns;
    status->missing = silent;
    status->kernel = arena_strdup(arena, origin->kernel);
    status->cpu_model = arena_strdup(arena, origin->cpu_model);
    status->cpu_count = origin->cpu_count;
    status->version = arena_strdup(arena, origin->version);
    status->lost_samples = host->lost_samples;
    status->dropped_batches = host->dropped_batches;
    status->clock_offset_ns = host->clock_offset_ns;
    status->shared_name = host->is_name_shared;
    status->retired = host->is_retired;
    for (const char *const *pair = origin->labels; *pair != NULL; pair += 2) {
        Pfleet__Label *label = MESSAGE_NEW(arena, label);
        label->key = arena_strdup(arena, pair[0]);
        label->value = arena_strdup(arena, pair[1]);
        ANSWER_APPEND(answer, status, labels, label);
    }
    return status;
}

static void list_host(Answer *answer, const HostCoverage *host, int64_t now_ns)
{
    const Pfleet__Query *query = answer->question->query;
    const Filter *filter = &answer->question->filter;
    Pfleet__Reply *reply = answer->reply;
    bool recent = host->last_start_ns >= filter->since_ns - SLICE_LOOKBACK_NS;
    bool silent = filter->capture == NULL && is_silent(host, filter->until_ns, now_ns);
    bool is_whole = host->origin->of_command && query->since == NULL && query->until == NULL;

    if (host->batches > 0) {
        reply->of_command = is_whole && (reply->of_command || reply->n_hosts == 0);
        ANSWER_APPEND(answer, reply, hosts, arena_strdup(answer->arena, host->origin->host));
    }
    if (recent && silent) {
        ANSWER_APPEND(answer, reply, missing_hosts, host_status(answer, host, silent));
    }
    // Unless it is asked about a range, the list of hosts forgets no one.
    if (query->view == PFLEET__VIEW__HOSTS && (recent || query->since == NULL)) {
        ANSWER_APPEND(answer, reply, statuses, host_status(answer, host, silent));
    }
}

static bool matches_a_host(const Answer *answer, const SortKey *key, const char *glob)
{
    const GArray *hosts = answer->coverage->hosts;

    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        bool is_listed = host->batches > 0 || answer->question->query->view == PFLEET__VIEW__HOSTS;
        if (is_listed && text_matches(glob, origin_value(host->origin, key))) {
            return true;
        }
    }
    return false;
}

// In --host web1,wbe2 the first would hide the mistake.
static void note_idle_globs(Answer *answer, const Condition *condition)
{
    g_autoptr(GPtrArray) idle = g_ptr_array_new();

    for (size_t i = 0; i < condition->globs.count && condition->key.scope == SCOPE_BATCH; i++) {
        if (!matches_a_host(answer, &condition->key, condition->globs.items[i])) {
            g_ptr_array_add(idle, condition->globs.items[i]);
        }
    }
    if (idle->len > 0) {
        answer_notice(answer, "no %s matches '%s' in this answer; see `pfleet hosts`",
                      condition->key.name, answer_list(answer, idle));
    }
}

static void note_dropped_batches(Answer *answer)
{
    const GArray *hosts = answer->coverage->hosts;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Sum dropped = 0;

    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->dropped_batches > 0) {
            dropped += host->dropped_batches;
            g_ptr_array_add(names, (char *)host->origin->host);
        }
    }
    if (dropped > 0) {
        answer_notice(answer, "%s %s dropped (on %s); the agent's log says why",
                      sum_format_grouped(dropped).text, dropped == 1 ? "batch was" : "batches were",
                      answer_list(answer, names));
    }
}

static void note_doubtful_hosts(Answer *answer)
{
    const GArray *hosts = answer->coverage->hosts;
    g_autoptr(GPtrArray) skewed = g_ptr_array_new();
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    int64_t offset_most_ns = 0;

    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        if (host->clock_offset_ns != 0) {
            offset_most_ns = MAX(offset_most_ns, ABS(host->clock_offset_ns));
            g_ptr_array_add(skewed, (char *)host->origin->host);
        }
        if (host->is_name_shared) {
            g_ptr_array_add(shared, (char *)host->origin->host);
        }
    }
    if (skewed->len > 0) {
        int64_t seconds = (offset_most_ns + NS_PER_SECOND / 2) / NS_PER_SECOND;
        answer_notice(answer,
                      "times are corrected for a clock that is off by %s%s (on %s); run NTP",
                      skewed->len > 1 ? "up to " : "",
                      duration_format(seconds * NS_PER_SECOND).text, answer_list(answer, skewed));
    }
    if (shared->len > 0) {
        answer_notice(answer,
                      "several agents report under one name (%s), so their data is merged; "
                      "give each its own --name",
                      answer_list(answer, shared));
    }
}

void answer_hosts(Answer *answer, int64_t now_ns)
{
    const GArray *hosts = answer->coverage->hosts;

    for (size_t i = 0; i < hosts->len; i++) {
        list_host(answer, &g_array_index(hosts, HostCoverage, i), now_ns);
    }
    for (size_t i = 0; i < answer->question->filter.condition_count; i++) {
        note_idle_globs(answer, &answer->question->filter.conditions[i]);
    }
    note_dropped_batches(answer);
    note_doubtful_hosts(answer);
}
