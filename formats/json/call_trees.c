#include "formats/json/call_trees.h"

#include "formats/json/json.h"
#include "query/reply/figures.h"

// The rows are flat and have a depth, because many parsers refuse to nest as deep as a stack can.
static void stream_tree(JsonStream *stream, const Pfleet__Profile *profile,
                        const ProfileStyle *style, Pfleet__View direction)
{
    g_autoptr(TreeWalk) walk = profile_walk_tree(profile, style);
    Sum total = wide_value(profile->total->weight);

    json_open_profile(stream, profile);
    for (Branch branch; tree_walk_next(walk, &branch);) {
        json_t *row = json_object();

        json_put(row, "depth", json_sum(branch.depth));
        json_put(row, "dso", json_name(branch.frame->dso));
        json_put(row, "sym", json_name(branch.frame->name));
        json_put(row, "samples", json_sum(branch.samples));
        json_put(row, "period", json_sum(branch.weight));
        json_put(row, "percent", json_percent(percent_of(branch.weight, total)));
        if (direction == PFLEET__VIEW__CALLEES) {
            json_put(row, "self_percent", json_percent(percent_of(branch.self_weight, total)));
        }
        json_stream_add(stream, row);
    }
    json_stream_close(stream);
}

void json_write_call_trees(FILE *file, const QueryResult *result, const ProfileStyle *style,
                           Pfleet__View direction)
{
    const Pfleet__Reply *reply = result->reply;
    JsonStream stream = json_open_result(file, result, "events");

    for (size_t i = 0; i < reply->n_profiles; i++) {
        stream_tree(&stream, reply->profiles[i], style, direction);
    }
    json_stream_close(&stream);
}
