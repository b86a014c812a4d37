// A busy tree is far larger than the CPU's caches, so look-ups go in rounds: one asks for the
// memory that they will all need, and the next uses it.
#include "store/sqlite/write/tree_writer.h"

#include "base/flat_map.h"
#include "base/tuple_table.h"
#include "store/sqlite/format/chunks.h"

enum {
    LOOK_AHEAD = 16
};

// What the sites of a frame mostly have in common. A tree has very many sites, so each is known by
// the number of its prefix and the 32 bits that remain.
typedef struct {
    uint32_t frame;
    uint32_t build_id;
    uint32_t file;
    uint32_t line_high;
    uint32_t start_line;
    uint32_t address_high[2];
} SitePrefix;

typedef struct {
    TreeSite key;
    uint32_t ordinal;
} KnownCall;

typedef struct {
    TreeSite latest_site;
    uint32_t prefix; // the latest site's, from 1
    uint32_t node_count;
    uint32_t site_count;
} FrameState;

struct TreeWriter {
    Sql *sql;
    int64_t id;
    FlatMap frames;
    FlatMap nodes;
    FlatMap sites; // to ordinals
    TupleTable *prefixes;
    TupleTable *calls;
    FlatMap call_counts; // by caller and callee
    TreeSite last_call;
    GArray *frame_states;
    GArray *node_ordinals;
    uint32_t last_function;
    uint32_t last_site_frame;
    uint32_t counts[PART_COUNT];
    uint32_t stored[PART_COUNT];
    ColumnWriter fresh[PART_COUNT];
};

static FrameState *frame_state(const TreeWriter *writer, uint32_t frame)
{
    return &g_array_index(writer->frame_states, FrameState, frame);
}

#define FRAME_KEY(frame) (frame).function << 1 | (frame).is_truncated, (frame).owner

void tree_writer_expect_frame(const TreeWriter *writer, TreeFrame frame)
{
    FLAT_MAP_PREFETCH(&writer->frames, FRAME_KEY(frame));
}

uint32_t tree_writer_frame(TreeWriter *writer, TreeFrame frame)
{
    uint32_t *number = FLAT_MAP_PUT(&writer->frames, FRAME_KEY(frame));

    if (*number == 0) {
        NumberColumn *columns = writer->fresh[PART_FRAMES].at;
        column_put(&columns[FRAME_FUNCTION],
                   fold_difference(frame.function, writer->last_function));
        column_put(&columns[FRAME_OWNER], fold_difference(frame.owner, frame.function));
        column_put(&columns[FRAME_TRUNCATED], frame.is_truncated);
        writer->last_function = frame.function;
        *number = ++writer->counts[PART_FRAMES];
        g_array_set_size(writer->frame_states, *number + 1);
    }
    return *number;
}

static uint32_t add_node(TreeWriter *writer, TreeNode node)
{
    uint32_t *number = FLAT_MAP_PUT(&writer->nodes, node.parent, node.frame);

    if (*number == 0) {
        uint32_t ordinal = ++frame_state(writer, node.frame)->node_count;
        *number = ++writer->counts[PART_NODES];
        column_put(&writer->fresh[PART_NODES].at[NODE_PARENT], *number - node.parent);
        column_put(&writer->fresh[PART_NODES].at[NODE_FRAME], node.frame);
        g_array_append_val(writer->node_ordinals, ordinal);
    }
    return *number;
}

// Breadth first, since a node's key holds its parent's number. New nodes are left at 0.
static void find_known_nodes(const TreeWriter *writer, const TreeNode *nodes, size_t count,
                             uint32_t *numbers)
{
    g_autofree uint32_t *first_children = g_new0(uint32_t, count + 1);
    g_autofree uint32_t *next_siblings = g_new(uint32_t, count + 1);
    g_autofree uint32_t *queue = g_new0(uint32_t, count + 1);

    for (uint32_t i = 1; i <= count; i++) {
        next_siblings[i] = first_children[nodes[i].parent];
        first_children[nodes[i].parent] = i;
    }
    for (size_t head = 0, tail = 1; head < tail; head++) {
        uint32_t at = queue[head];
        if (at != 0) {
            numbers[at] = FLAT_MAP_GET(&writer->nodes, numbers[nodes[at].parent], nodes[at].frame);
        }
        for (uint32_t child = at == 0 || numbers[at] != 0 ? first_children[at] : 0; child != 0;
             child = next_siblings[child]) {
            FLAT_MAP_PREFETCH(&writer->nodes, numbers[at], nodes[child].frame);
            queue[tail++] = child;
        }
    }
}

void tree_writer_nodes(TreeWriter *writer, const TreeNode *nodes, size_t count, uint32_t *ordinals)
{
    g_autofree uint32_t *numbers = g_new0(uint32_t, count + 1);

    find_known_nodes(writer, nodes, count, numbers);
    for (size_t i = 1; i <= count; i++) {
        if (numbers[i] == 0) {
            numbers[i] = add_node(writer, (TreeNode){nodes[i].frame, numbers[nodes[i].parent]});
        }
    }
    for (size_t i = 1; i <= count; i++) {
        ordinals[i] = g_array_index(writer->node_ordinals, uint32_t, numbers[i]);
    }
}

static SitePrefix prefix_of(const TreeSite *site)
{
    return (SitePrefix){
        .frame = site->frame,
        .build_id = site->build_id,
        .file = site->file,
        .line_high = site->line >> 16,
        .start_line = site->start_line,
        .address_high = {(uint32_t)(site->address >> 16), (uint32_t)(site->address >> 48)},
    };
}

static uint32_t prefix_number(TreeWriter *writer, const TreeSite *site)
{
    const FrameState *state = frame_state(writer, site->frame);
    SitePrefix prefix = prefix_of(site);
    SitePrefix latest = prefix_of(&state->latest_site);

    return memcmp(&prefix, &latest, sizeof prefix) == 0
               ? state->prefix
               : tuple_table_intern(writer->prefixes, &prefix, NULL) + 1;
}

static uint32_t site_rest(const TreeSite *site)
{
    return site->line << 16 | (uint16_t)site->address;
}

static void put_site(TreeWriter *writer, TreePart part, const TreeSite *site, uint32_t last_frame,
                     const TreeSite *base)
{
    NumberColumn *columns = writer->fresh[part].at;

    column_put(&columns[SITE_FRAME], fold_difference(site->frame, last_frame));
    column_put(&columns[SITE_ADDRESS], fold_difference(site->address, base->address));
    column_put(&columns[SITE_BUILD_ID], fold_difference(site->build_id, base->build_id));
    column_put(&columns[SITE_FILE], fold_difference(site->file, base->file));
    column_put(&columns[SITE_LINE], fold_difference(site->line, base->line));
    column_put(&columns[SITE_START_LINE], fold_difference(site->start_line, base->start_line));
    column_put(&columns[SITE_CALLEE], fold_difference(site->callee, base->callee));
    writer->counts[part]++;
}

uint32_t tree_writer_call(TreeWriter *writer, const TreeSite *call)
{
    KnownCall *known = tuple_table_put(writer->calls, call, NULL);

    if (known->ordinal == 0) {
        known->ordinal = ++*FLAT_MAP_PUT(&writer->call_counts, call->frame, call->callee);
        put_site(writer, PART_CALLS, call, writer->last_call.frame, &writer->last_call);
        writer->last_call = *call;
    }
    return known->ordinal;
}

static uint32_t add_site(TreeWriter *writer, const TreeSite *site, uint32_t prefix)
{
    uint32_t *ordinal = FLAT_MAP_PUT(&writer->sites, prefix, site_rest(site));

    if (*ordinal == 0) {
        FrameState *state = frame_state(writer, site->frame);
        put_site(writer, PART_SITES, site, writer->last_site_frame, &state->latest_site);
        writer->last_site_frame = site->frame;
        state->latest_site = *site;
        state->prefix = prefix;
        *ordinal = ++state->site_count;
    }
    return *ordinal;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

// New sites go in by frame, which makes that column smaller.
void tree_writer_sites(TreeWriter *writer, const TreeSite *sites, size_t count, uint32_t *ordinals)
{
    g_autofree uint32_t *prefixes = g_new0(uint32_t, count + 1);
    g_autofree uint64_t *fresh = g_new(uint64_t, count + 1);
    size_t fresh_count = 0;

    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(frame_state(writer, sites[MIN(i + LOOK_AHEAD, count - 1)].frame));
        prefixes[i] = sites[i].frame != 0 ? prefix_number(writer, &sites[i]) : 0;
        FLAT_MAP_PREFETCH(&writer->sites, prefixes[i], site_rest(&sites[i]));
    }
    for (size_t i = 0; i < count; i++) {
        ordinals[i] = FLAT_MAP_GET(&writer->sites, prefixes[i], site_rest(&sites[i]));
        fresh[fresh_count] = (uint64_t)sites[i].frame << 32 | i;
        fresh_count += ordinals[i] == 0 && sites[i].frame != 0;
    }
    qsort(fresh, fresh_count, sizeof *fresh, compare_numbers);
    for (size_t i = 0; i < fresh_count; i++) {
        uint32_t index = (uint32_t)fresh[i];
        ordinals[index] = add_site(writer, &sites[index], prefixes[index]);
    }
}

static void forget_fresh(TreeWriter *writer)
{
    for (TreePart part = 0; part < PART_COUNT; part++) {
        column_writer_clear(&writer->fresh[part]);
        writer->fresh[part].count = part_columns[part];
        writer->stored[part] = writer->counts[part];
    }
}

// False if the stored tree has an item twice, which only damage can cause.
static bool add_stored_items(TreeWriter *writer, const Tree *tree)
{
    for (uint32_t i = 1; i <= tree->frame_count; i++) {
        if (tree_writer_frame(writer, tree->frames[i]) != i) {
            return false;
        }
    }
    for (uint32_t i = 1; i <= tree->node_count; i++) {
        add_node(writer, tree->nodes[i]);
    }
    for (uint32_t i = 1; i <= tree->site_count; i++) {
        add_site(writer, &tree->sites[i], prefix_number(writer, &tree->sites[i]));
    }
    for (uint32_t i = 1; i <= tree->call_count; i++) {
        tree_writer_call(writer, &tree->sites[tree->site_count + i]);
    }
    return writer->counts[PART_NODES] == tree->node_count &&
           writer->counts[PART_CALLS] == tree->call_count &&
           writer->counts[PART_SITES] == tree->site_count;
}

TreeWriter *tree_writer_open(Sql *sql, int64_t tree)
{
    g_auto(Tree) stored = tree_read(sql, tree, TREE_WHOLE);
    TreeWriter *writer = g_new(TreeWriter, 1);

    *writer = (TreeWriter){
        .sql = sql,
        .id = tree,
        .frames = flat_map_new(2),
        .nodes = flat_map_new(2),
        .sites = flat_map_new(2),
        .prefixes = tuple_table_new(sizeof(SitePrefix), sizeof(SitePrefix)),
        .calls = TUPLE_TABLE_NEW(KnownCall),
        .call_counts = flat_map_new(2),
        .frame_states = g_array_set_size(g_array_new(false, true, sizeof(FrameState)), 1),
        .node_ordinals = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1),
    };
    forget_fresh(writer);
    if (!add_stored_items(writer, &stored)) {
        sql_fail_damaged(sql, "a tree repeats itself");
    }
    forget_fresh(writer);
    return writer;
}

void tree_writer_close(TreeWriter *writer)
{
    for (TreePart part = 0; part < PART_COUNT; part++) {
        column_writer_clear(&writer->fresh[part]);
    }
    g_array_unref(writer->node_ordinals);
    g_array_unref(writer->frame_states);
    flat_map_clear(&writer->call_counts);
    tuple_table_free(writer->calls);
    tuple_table_free(writer->prefixes);
    flat_map_clear(&writer->sites);
    flat_map_clear(&writer->nodes);
    flat_map_clear(&writer->frames);
    g_free(writer);
}

int64_t tree_writer_id(const TreeWriter *writer)
{
    return writer->id;
}

size_t tree_writer_bytes(const TreeWriter *writer)
{
    return flat_map_bytes(&writer->frames) + flat_map_bytes(&writer->nodes) +
           flat_map_bytes(&writer->sites) + tuple_table_bytes(writer->prefixes) +
           tuple_table_bytes(writer->calls) + flat_map_bytes(&writer->call_counts) +
           writer->frame_states->len * sizeof(FrameState) +
           writer->node_ordinals->len * sizeof(uint32_t);
}

void tree_writer_flush(TreeWriter *writer)
{
    for (TreePart part = 0; part < PART_COUNT; part++) {
        chunks_append(writer->sql, writer->id, part, writer->stored[part], writer->counts[part],
                      &writer->fresh[part]);
        writer->stored[part] = writer->counts[part];
    }
}
