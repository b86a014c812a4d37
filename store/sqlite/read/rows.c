// Turns a scan's group sums into rows. Names are looked up only for those that are wanted.
#include "store/sqlite/format/inclusive_weights.h"
#include "store/sqlite/read/scan.h"

typedef struct {
    Grouper *grouper;
    GroupSums *children;
    const uint32_t *slots; // by frame of the tree in hand
    uint32_t context;      // of the stacks in hand
} Callers;

typedef struct {
    uint32_t context;
    uint32_t node;
    const Amount *amount;
} Start;

static void credit_frame(void *context, uint32_t frame, const Amount *amount)
{
    Callers *callers = context;

    amount_add(group_sums_at(callers->children, callers->context, callers->slots[frame]), amount);
}

// Only a leaf has a source line, which makes it a row that none of its callers can be. Its inlined
// frames and the function around them are one frame.
static Start start_of_climb(Callers *callers, const Tree *tree, const GroupSum *group_sum)
{
    Start start = {group_sum->context, group_sum->slot, &group_sum->amount};

    if ((callers->grouper->grouped & SITE_KEYS) != 0) {
        start.context = grouper_with_source(callers->grouper, group_sum->context, (Source){0});
    }
    if (start.context != group_sum->context) {
        uint32_t slot = callers->slots[tree->nodes[start.node].frame];
        amount_add(group_sums_at(callers->children, group_sum->context, slot), &group_sum->amount);
        for (bool is_inlined = true; is_inlined && start.node != 0;) {
            const TreeFrame *frame = &tree->frames[tree->nodes[start.node].frame];
            is_inlined = frame->function != frame->owner;
            start.node = tree->nodes[start.node].parent;
        }
    }
    return start;
}

// An array of Start, by context: a counting sort.
static GArray *list_starts(Callers *callers, const Tree *tree, const GroupSums *stacks)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(Start));

    for (size_t i = 1; i <= stacks->count; i++) {
        Start start = start_of_climb(callers, tree, &stacks->items[i]);
        g_array_append_val(starts, start);
    }
    size_t context_count = tuple_table_count(callers->grouper->contexts);
    g_autofree uint32_t *places = g_new0(uint32_t, context_count + 2);
    GArray *sorted = g_array_set_size(g_array_new(false, false, sizeof(Start)), starts->len);
    for (size_t i = 0; i < starts->len; i++) {
        places[g_array_index(starts, Start, i).context + 1]++;
    }
    for (size_t context = 1; context <= context_count; context++) {
        places[context] += places[context - 1];
    }
    for (size_t i = 0; i < starts->len; i++) {
        Start start = g_array_index(starts, Start, i);
        g_array_index(sorted, Start, places[start.context]++) = start;
    }
    return sorted;
}

static void credit_callers(void *context, const TreeView *view, const GroupSums *stacks)
{
    Callers *callers = context;
    const Tree *tree = &view->tree;
    g_autofree uint32_t *slots = g_new0(uint32_t, tree->frame_count + 1);

    for (uint32_t i = 1; i <= tree->frame_count; i++) {
        slots[i] = grouper_slot(callers->grouper, tree->frames[i].owner);
    }
    callers->slots = slots;

    g_autoptr(GArray) starts = list_starts(callers, tree, stacks);
    g_autoptr(InclusiveWeights) inclusive = inclusive_weights_new(tree, slots);
    for (size_t i = 0; i < starts->len && snapshot_tick(callers->grouper->snapshot); i++) {
        const Start *start = &g_array_index(starts, Start, i);
        inclusive_weights_add(inclusive, start->node, start->amount);
        if (i + 1 == starts->len || start[1].context != start->context) {
            callers->context = start->context;
            inclusive_weights_finish(inclusive, credit_frame, callers);
            grouper_check_size(callers->grouper, callers->children->count);
        }
    }
}

static int compare_heaviest_first(const void *a, const void *b)
{
    return (*(const Sum *)a < *(const Sum *)b) - (*(const Sum *)a > *(const Sum *)b);
}

// The weight of the last of the `top` heaviest group sums; 0 if there are no more than that.
static Sum least_wanted(const GroupSums *group_sums, size_t top)
{
    g_autoptr(GArray) heaviest = g_array_new(false, false, sizeof(Sum));

    Sum least = 0;

    for (size_t i = 1; i <= group_sums->count && top > 0; i++) {
        const Sum *weight = &group_sums->items[i].amount.weight;
        if (*weight > least) {
            g_array_append_vals(heaviest, weight, 1);
        }
        if (heaviest->len > top && (heaviest->len > 2 * top || i == group_sums->count)) {
            g_array_sort(heaviest, compare_heaviest_first);
            least = g_array_index(g_array_set_size(heaviest, top), Sum, top - 1);
        }
    }
    return least;
}

// Both group sums are by the grouper's slots. Gives the one that ranks the rows.
static GroupSums *sum_samples(Grouper *grouper, const EventCoverage *event, GroupSums *self,
                              GroupSums *children, SampleTotal *total)
{
    Callers callers = {grouper, children};
    bool has_callers = grouping_has_callers(grouper->grouping);

    *total = scan_run(grouper, event,
                      has_callers ? (ScanTargets){self, children, credit_callers, &callers}
                                  : (ScanTargets){self});
    return has_callers ? children : self;
}

// The rows that get shares. A second scan keeps only their slots apart, which keeps it small.
typedef struct {
    FlatMap rows;       // by context and slot: an array of snapshot->base.shares, from 1
    SparseArray *slots; // each of theirs stands for itself; the others are 0
} Sharers;

static GArray *enrol(Sharers *sharers, FileSnapshot *snapshot, const GroupSum *group_sum)
{
    GArray *shares = snapshot_new_shares(&snapshot->base);

    *FLAT_MAP_PUT(&sharers->rows, group_sum->context, group_sum->slot) = snapshot->base.shares->len;
    *sparse_array_at(sharers->slots, group_sum->slot) = group_sum->slot;
    return shares;
}

static GArray *share_total(Grouper *grouper, const GroupSums *self)
{
    GArray *shares = snapshot_new_shares(&grouper->snapshot->base);
    g_autoptr(SparseArray) numbers = sparse_array_new();

    for (size_t i = 1; i <= self->count; i++) {
        uint32_t host = grouper_context_cells(grouper, self->items[i].context)
                            ->at[grouper->grouping->key_count - 1];
        uint32_t *number = sparse_array_at(numbers, host);
        if (*number == 0) {
            HostShare share = {resolver_text(grouper->snapshot->resolver, host)};
            *number = g_array_append_val(shares, share)->len;
        }
        amount_add(&g_array_index(shares, HostShare, *number - 1).amount, &self->items[i].amount);
    }
    return shares;
}

// Fills in the sharers' shares, and gives those of the total.
static GArray *share_out(Grouper *model, const EventCoverage *event, const Sharers *sharers)
{
    FileSnapshot *snapshot = model->snapshot;
    SortKey keys[SORT_KEYS_MAX];
    Grouping grouping = grouping_with_host(model->grouping, keys);
    g_auto(Grouper) grouper = grouper_new(snapshot, &grouping);
    g_auto(GroupSums) self = group_sums_new();
    g_auto(GroupSums) children = group_sums_new();

    grouper.model = model;
    grouper.slots_from_model = sharers->slots;
    const GroupSums *ranked = sum_samples(&grouper, event, &self, &children, &(SampleTotal){0});
    for (size_t i = 1; i <= ranked->count; i++) {
        const GroupSum *group_sum = &ranked->items[i];
        Cells cells = *grouper_context_cells(&grouper, group_sum->context);
        HostShare share = {resolver_text(snapshot->resolver, cells.at[grouping.key_count - 1]),
                           group_sum->amount};
        cells.at[grouping.key_count - 1] = 0;
        uint32_t number =
            FLAT_MAP_GET(&sharers->rows, grouper_context_of(model, cells), group_sum->slot - 1);
        if (number != 0) {
            g_array_append_val(snapshot->base.shares->pdata[number - 1], share);
        }
    }
    return share_total(&grouper, &self);
}

static SampleRow make_row(Grouper *grouper, const GroupSum *group_sum, Amount self)
{
    Cells cells = grouper_cells(grouper, group_sum->context, group_sum->slot);
    Symbol symbol = grouper_symbol(grouper, group_sum->slot);

    return (SampleRow){
        .cells = cells_text(grouper->snapshot, &cells, grouper->grouping),
        .bucket_ns = cells.bucket_ns,
        .kind = (Pfleet__Kind)symbol.kind,
        .build_id = resolver_text(grouper->snapshot->resolver, symbol.build_id),
        .self = self,
        .children = group_sum->amount,
    };
}

static GArray *make_rows(Grouper *grouper, const GroupSums *ranked, GroupSums *self,
                         Sharers *sharers)
{
    GArray *rows = g_array_new(false, false, sizeof(SampleRow));
    Sum least = least_wanted(ranked, grouper->grouping->top);
    size_t ties_left =
        grouper->grouping->top > 0 ? grouper->grouping->top + SNAPSHOT_TIES_MAX : SIZE_MAX;
    size_t by_host = grouper->grouping->by_host;
    Sum least_shared = least_wanted(ranked, by_host);

    if (grouper->grouping->top == 0) {
        resolver_load_functions(grouper->snapshot->resolver, (uint32_t *)grouper->functions->data,
                                grouper->functions->len);
    }
    for (size_t i = 1; i <= ranked->count && snapshot_tick(grouper->snapshot); i++) {
        const GroupSum *group_sum = &ranked->items[i];
        if (group_sum->amount.weight > least ||
            (group_sum->amount.weight == least && ties_left > 0)) {
            ties_left -= group_sum->amount.weight == least;
            Amount own = ranked == self ? group_sum->amount
                                        : *group_sums_at(self, group_sum->context, group_sum->slot);
            SampleRow row = make_row(grouper, group_sum, own);
            if (by_host > 0 && group_sum->amount.weight >= least_shared) {
                row.shares = enrol(sharers, grouper->snapshot, group_sum);
            }
            snapshot_check_size(grouper->snapshot, g_array_append_val(rows, row)->len);
        }
    }
    return rows;
}

GArray *file_snapshot_rows(Snapshot *base, const EventCoverage *event, const Grouping *grouping,
                           SampleTotal *total, GError **error)
{
    FileSnapshot *snapshot = file_snapshot(base);
    g_auto(Grouper) grouper = grouper_new(snapshot, grouping);
    g_auto(GroupSums) self = group_sums_new();
    g_auto(GroupSums) children = group_sums_new();
    g_autoptr(SparseArray) slots = sparse_array_new();
    Sharers sharers = {flat_map_new(2), slots};
    const GroupSums *ranked = sum_samples(&grouper, event, &self, &children, total);
    g_autoptr(GArray) rows = make_rows(&grouper, ranked, &self, &sharers);

    total->shares = grouping->by_host > 0 ? share_out(&grouper, event, &sharers) : NULL;
    flat_map_clear(&sharers.rows);
    return sql_check(snapshot->sql, error) ? g_steal_pointer(&rows) : NULL;
}
