#include "cli/capture/capture_summary.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/local/recording.h"

enum {
    HOSTS_SHOWN = 8,
    REASONS_SHOWN = 5, // for each state
};

// Hosts with the same state and reason.
typedef struct {
    const char *reason;
    GPtrArray *hosts;
} ReasonGroup;

// From the best outcome to the worst, which is also the order of printing.
static const struct {
    Pfleet__CaptureState state;
    const char *words;
    const char *reason; // where the outcome has none
} states[] = {
    {PFLEET__CAPTURE_STATE__DELIVERED, "delivered", ""},
    {PFLEET__CAPTURE_STATE__SENDING, "still sending", "the rest will arrive from its spool"},
    {PFLEET__CAPTURE_STATE__COLLECTING, "not finished", "what it has collected will arrive later"},
    {PFLEET__CAPTURE_STATE__REFUSED, "refused", ""},
    {PFLEET__CAPTURE_STATE__FAILED, "failed", ""},
    {PFLEET__CAPTURE_STATE__SILENT, "silent", ""},
};

static Pfleet__CaptureOutcome *not_asked(const Pfleet__CaptureProgress *end, char *host,
                                         bool is_partial, Arena *arena)
{
    Pfleet__CaptureOutcome *outcome = MESSAGE_NEW(arena, capture_outcome);

    outcome->host = host;
    if (!text_matches_any(end->allowed_hosts, end->n_allowed_hosts, host)) {
        outcome->state = PFLEET__CAPTURE_STATE__REFUSED;
        outcome->reason = "it is outside this key's --hosts\nhint: use a key that covers it";
    } else if (is_partial) {
        outcome->reason = "not connected to an aggregator that answered\n"
                          "hint: agents move on within a minute; try again then";
    } else {
        outcome->reason = "not connected, or its agent is too old for captures\n"
                          "hint: `pfleet hosts` shows its version, and when it last reported";
    }
    return outcome;
}

// Lists each agent once, with its best outcome. An agent that has failed over is reported by both
// aggregators. A silent agent may be an earlier run of one that has answered, whose old connection
// an aggregator still holds.
static GPtrArray *list_outcomes(const Pfleet__CaptureProgress *end, const Pfleet__Reply *known,
                                bool is_partial, Arena *arena)
{
    GPtrArray *outcomes = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t rank = 0; rank < G_N_ELEMENTS(states); rank++) {
        for (size_t i = 0; i < end->n_outcomes; i++) {
            Pfleet__CaptureOutcome *outcome = end->outcomes[i];
            if (outcome->state != states[rank].state ||
                !g_hash_table_add(
                    runs, g_strdup_printf("%" PRIx64 " %s", outcome->instance, outcome->host))) {
                continue;
            }
            if (g_hash_table_add(listed, outcome->host) ||
                outcome->state != PFLEET__CAPTURE_STATE__SILENT) {
                g_ptr_array_add(outcomes, outcome);
            }
        }
    }
    for (size_t i = 0; i < known->n_statuses; i++) {
        const Pfleet__HostStatus *host = known->statuses[i];
        if (host->interval_ns > 0 && !host->retired && g_hash_table_add(listed, host->name)) {
            g_ptr_array_add(outcomes, not_asked(end, host->name, is_partial, arena));
        }
    }
    return outcomes;
}

static int by_host(const void *one, const void *other)
{
    return strverscmp((*(Pfleet__CaptureOutcome *const *)one)->host,
                      (*(Pfleet__CaptureOutcome *const *)other)->host);
}

static int largest_first(const void *one, const void *other)
{
    return (int)((const ReasonGroup *)other)->hosts->len -
           (int)((const ReasonGroup *)one)->hosts->len;
}

static void group_clear(void *group)
{
    g_ptr_array_unref(((ReasonGroup *)group)->hosts);
}

static GArray *group_by_reason(const GPtrArray *outcomes, Pfleet__CaptureState state)
{
    GArray *groups = g_array_new(false, false, sizeof(ReasonGroup));
    g_autoptr(GHashTable) by_reason = g_hash_table_new(g_str_hash, g_str_equal);

    g_array_set_clear_func(groups, group_clear);
    for (guint i = 0; i < outcomes->len; i++) {
        const Pfleet__CaptureOutcome *outcome = outcomes->pdata[i];
        if (outcome->state != state) {
            continue;
        }
        if (!g_hash_table_contains(by_reason, outcome->reason)) {
            ReasonGroup group = {outcome->reason, g_ptr_array_new()};
            g_hash_table_insert(by_reason, outcome->reason, group.hosts);
            g_array_append_val(groups, group);
        }
        g_ptr_array_add(g_hash_table_lookup(by_reason, outcome->reason), outcome->host);
    }
    g_array_sort(groups, largest_first);
    return groups;
}

static void print_group(const char *words, const GPtrArray *hosts, const char *reason)
{
    g_autofree char *names = text_summary((char **)hosts->pdata, hosts->len, HOSTS_SHOWN);

    log_line("%s %s (%s)%s%s", sum_format_grouped(hosts->len).text, words, names,
             reason[0] != '\0' ? ": " : "", reason);
}

static void print_groups(const GArray *groups, const char *words, const char *usual_reason)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_new();

    for (guint i = 0; i < groups->len; i++) {
        const ReasonGroup *group = &g_array_index(groups, ReasonGroup, i);
        if (i < REASONS_SHOWN) {
            print_group(words, group->hosts,
                        group->reason[0] != '\0' ? group->reason : usual_reason);
        } else {
            g_ptr_array_extend(rest, group->hosts, NULL, NULL);
        }
    }
    if (rest->len > 0) {
        print_group(words, rest, "for other reasons\nhint: their agents' logs have them");
    }
}

static bool print_totals(const GPtrArray *outcomes, GError **error)
{
    bool is_misuse = false;
    bool any_delivered = false;
    Sum samples = 0;
    Sum lost = 0;

    for (guint i = 0; i < outcomes->len; i++) {
        const Pfleet__CaptureOutcome *outcome = outcomes->pdata[i];
        is_misuse |= outcome->is_misuse;
        if (outcome->state == PFLEET__CAPTURE_STATE__DELIVERED) {
            any_delivered = true;
            samples += outcome->samples;
            lost += outcome->lost;
        }
    }
    if (!any_delivered) {
        return fail(error, is_misuse ? ERROR_USAGE : ERROR_FAILED, "no host delivered");
    }
    log_line("captured %s samples, and lost %s%s", sum_format_grouped(samples).text,
             sum_format_grouped(lost).text, recording_hint(samples, lost));
    return true;
}

bool capture_summary_print(const Pfleet__CaptureProgress *end, const Pfleet__Reply *known,
                           bool is_partial, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) outcomes = list_outcomes(end, known, is_partial, arena);

    if (outcomes->len == 0) {
        return fail(error, ERROR_NO_DATA,
                    "no agent matches\nhint: `pfleet hosts` shows their names and labels");
    }
    g_ptr_array_sort(outcomes, by_host);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autoptr(GArray) groups = group_by_reason(outcomes, states[i].state);
        print_groups(groups, states[i].words, states[i].reason);
    }
    return print_totals(outcomes, error);
}
