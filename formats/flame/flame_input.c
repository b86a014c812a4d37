// Finds the sides of a flame graph in a Reply, and the measure in which they are drawn.
#include "base/error.h"
#include "formats/flame/flame.h"
#include "query/reply/diff_result.h"
#include "query/reply/figures.h"
#include "query/reply/wording.h"

static FlameInput input_of_profile(const QueryResult *result, const Pfleet__Profile *profile)
{
    double cores = cores_of(profile->unit, profile->total->rate);
    double scale = cores > 0 ? cores / (double)wide_value(profile->total->weight) : 1;

    return (FlameInput){
        .sides[FLAME_NEW] = {*result, profile, scale},
        .measure = cores > 0 ? load_name(profile->event) : profile->unit,
    };
}

static FlameInput input_of_diff(const QueryResult *result, const char *base_source, Arena *arena)
{
    const Pfleet__EventDiff *event = result->reply->diff->events[0];
    DiffUnit unit = diff_unit(result->reply->diff, event);
    QueryResult base = {base_source, MESSAGE_NEW(arena, reply)};

    *base.reply = diff_base_as_reply(result->reply);
    return (FlameInput){
        .sides[FLAME_NEW] = {*result, event->new_profile, event->new_scale * unit.factor},
        .sides[FLAME_BASE] = {base, event->base_profile, event->base_scale * unit.factor},
        .measure =
            arena_printf(arena, "%s%s", unit.name.text, event->is_per_host ? " per host" : ""),
    };
}

bool flame_input_of_result(const QueryResult *result, const char *base_source, Arena *arena,
                           FlameInput *input, GError **error)
{
    const Pfleet__Reply *reply = result->reply;

    if (reply->diff != NULL) {
        *input = input_of_diff(result, base_source, arena);
    } else if (reply->n_profiles > 0) {
        *input = input_of_profile(result, reply->profiles[0]);
    } else {
        return fail(error, ERROR_FAILED, "there are no stacks to draw\nhint: see `pfleet hosts`");
    }
    return true;
}
