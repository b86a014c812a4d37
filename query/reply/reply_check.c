#include "query/reply/reply_check.h"

#include "base/error.h"
#include "model/histogram.h"

// A peer may leave out a message that is empty.
#define FILL_IN(field, name) ((field) = (field) != NULL ? (field) : MESSAGE_NEW(arena, name))

static bool check_tree(const Pfleet__Tree *tree)
{
    size_t count = tree->n_parent;

    if (tree->n_frame != count || tree->n_samples != count || tree->n_weight_low != count ||
        tree->n_weight_high != count) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (tree->parent[i] > i || tree->frame[i] == 0 || tree->frame[i] > tree->n_frames) {
            return false;
        }
    }
    return true;
}

static bool check_shares(const Pfleet__Shares *shares, size_t host_count)
{
    size_t count = shares != NULL ? shares->n_host : 0;

    for (size_t i = 0; i < count; i++) {
        if (shares->host[i] >= host_count) {
            return false;
        }
    }
    return shares == NULL ||
           (shares->n_samples == count && shares->n_weight == count && shares->n_rate == count);
}

static bool check_profile(Pfleet__Profile *profile, const Pfleet__Reply *reply, Arena *arena)
{
    Pfleet__Amount *nothing = MESSAGE_NEW(arena, amount);

    FILL_IN(profile->total, amount);
    FILL_IN(profile->tree, tree);
    for (size_t i = 0; i < profile->n_rows; i++) {
        Pfleet__Row *row = profile->rows[i];
        if (row->n_cells != reply->n_keys || !check_shares(row->shares, reply->n_hosts)) {
            return false;
        }
        row->self = row->self != NULL ? row->self : nothing;
        row->children = row->children != NULL ? row->children : row->self;
    }
    return check_tree(profile->tree) && check_shares(profile->shares, reply->n_hosts);
}

static bool check_counters(Pfleet__CounterTable *counters, size_t key_count, Arena *arena)
{
    FILL_IN(counters->total, counter_row);
    for (size_t i = 0; i < counters->n_rows; i++) {
        if (counters->rows[i]->n_cells != key_count) {
            return false;
        }
    }
    return true;
}

static bool check_histogram(const Pfleet__Histogram *histogram, size_t key_count)
{
    size_t count = histogram->n_low;

    if (histogram->n_cells != key_count || count == 0 || histogram->n_count != count ||
        histogram->n_mean != count) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!bucket_is_valid(histogram->low[i]) ||
            (i > 0 && histogram->low[i] <= histogram->low[i - 1])) {
            return false;
        }
    }
    return true;
}

static bool check_changes(Pfleet__Change *const *changes, size_t count, size_t key_count)
{
    for (size_t i = 0; i < count; i++) {
        if (changes[i]->n_cells != key_count) {
            return false;
        }
    }
    return true;
}

static bool check_event_diff(Pfleet__EventDiff *event, const Pfleet__Reply *reply, Arena *arena)
{
    FILL_IN(event->base_profile, profile);
    FILL_IN(event->new_profile, profile);
    FILL_IN(event->total, change);
    return (unsigned)event->noise < pfleet__noise__descriptor.n_values &&
           check_profile(event->base_profile, reply, arena) &&
           check_profile(event->new_profile, reply, arena) &&
           check_changes(event->rows, event->n_rows, reply->n_keys) &&
           check_changes(event->failing_rows, event->n_failing_rows, reply->n_keys);
}

static bool check_diff(Pfleet__Diff *diff, const Pfleet__Reply *reply, Arena *arena)
{
    bool valid = diff->n_events > 0 && (diff->gate != NULL || !diff->gate_failed) &&
                 (unsigned)diff->basis < pfleet__basis__descriptor.n_values;

    FILL_IN(diff->base_side, diff_base);
    for (size_t i = 0; i < diff->n_events; i++) {
        valid &= check_event_diff(diff->events[i], reply, arena);
    }
    return valid;
}

static bool check_outliers(Pfleet__Outliers *outliers, const Pfleet__Reply *reply, Arena *arena)
{
    FILL_IN(outliers->profile, profile);
    for (size_t i = 0; i < outliers->n_hosts; i++) {
        for (size_t j = 0; j < outliers->hosts[i]->n_rows; j++) {
            if (outliers->hosts[i]->rows[j]->n_cells != reply->n_keys) {
                return false;
            }
        }
    }
    return check_profile(outliers->profile, reply, arena);
}

bool reply_check(Pfleet__Reply *reply, Arena *arena, GError **error)
{
    bool valid = (reply->diff == NULL || check_diff(reply->diff, reply, arena)) &&
                 (reply->outliers == NULL || check_outliers(reply->outliers, reply, arena));

    for (size_t i = 0; i < reply->n_profiles; i++) {
        valid &= check_profile(reply->profiles[i], reply, arena);
    }
    for (size_t i = 0; i < reply->n_counters; i++) {
        valid &= check_counters(reply->counters[i], reply->n_keys, arena);
    }
    for (size_t i = 0; i < reply->n_histograms; i++) {
        for (size_t j = 0; j < reply->histograms[i]->n_rows; j++) {
            valid &= check_histogram(reply->histograms[i]->rows[j], reply->n_keys);
        }
    }
    return valid || fail(error, ERROR_INVALID,
                         "the reply contradicts itself\nhint: compare `pfleet --version` with "
                         "the aggregator's");
}
