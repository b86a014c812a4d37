#include "cli/render/flame.h"

#include "cli/analysis/match.h"

// Stands for a key whose value is unknown, which gets no frame.
#define NO_FRAME UINT32_MAX

static uint32_t add_frame(Flame *flame, const char *name, const char *dso, Pfleet__Kind kind)
{
    FlameFrame frame = {{string_table_intern(flame->strings, name),
                         string_table_intern(flame->strings, dso), kind}};

    return tuple_table_intern(flame->frames, &frame.key, NULL);
}

static uint32_t add_node(Flame *flame, uint32_t parent, uint32_t frame)
{
    return tuple_table_intern(flame->nodes, &(FlameNode){{parent, frame}}.key, NULL);
}

static void add_side(Flame *flame, int side)
{
    const Pfleet__Tree *tree = flame->input.sides[side].profile->tree;
    g_autofree uint32_t *frames = g_new0(uint32_t, tree->n_frames + 1);
    g_autofree uint32_t *nodes = g_new0(uint32_t, tree->n_parent + 1);

    for (size_t i = 0; i < tree->n_frames; i++) {
        const Pfleet__Frame *frame = tree->frames[i];
        g_autofree char *name = frame_name(frame);

        if (flame_is_differential(flame) && frame->kind != PFLEET__KIND__KEY) {
            name[match_name_length(name)] = '\0';
        }
        frames[i + 1] =
            name[0] != '\0' ? add_frame(flame, name, frame->dso, frame->kind) : NO_FRAME;
    }
    for (size_t i = 0; i < tree->n_parent; i++) {
        uint32_t parent = nodes[tree->parent[i]];
        uint32_t frame = frames[tree->frame[i]];

        nodes[i + 1] = frame != NO_FRAME ? add_node(flame, parent, frame) : parent;
        FlameNode *node = tuple_table_at(flame->nodes, nodes[i + 1]);
        node->self[side] += (Sum)tree->weight_high[i] << 64 | tree->weight_low[i];
    }
}

Flame flame_merge(const FlameInput *input)
{
    Flame flame = {*input, string_table_new(), TUPLE_TABLE_NEW(FlameFrame),
                   TUPLE_TABLE_NEW(FlameNode)};

    // The root must not be taken for its own child, should a command be named "all".
    add_node(&flame, UINT32_MAX, add_frame(&flame, "all", "", PFLEET__KIND__KEY));
    add_side(&flame, FLAME_NEW);
    if (flame_is_differential(&flame)) {
        add_side(&flame, FLAME_BASE);
    }
    return flame;
}

void flame_clear(Flame *flame)
{
    string_table_free(flame->strings);
    tuple_table_free(flame->frames);
    tuple_table_free(flame->nodes);
}

bool flame_is_differential(const Flame *flame)
{
    return flame->input.sides[FLAME_BASE].profile != NULL;
}
