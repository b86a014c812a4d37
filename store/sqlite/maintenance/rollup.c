#include "store/sqlite/maintenance/rollup.h"

#include "base/tuple_table.h"
#include "store/sqlite/format/chunks.h"
#include "store/sqlite/maintenance/rollup_window.h"

enum {
    GROUP_ROLLUP_MEMBERS_MIN = 4,
    // One job takes this many for each row that FileSpace.step allows.
    SAMPLES_PER_ROW = 12000,
    WINDOWS_PER_ROW = 16,
    BYTES_MAX = 48 << 20,
};

struct FileRollup {
    PendingRollup pending;
    size_t taken; // how many of `windows` this job deals with
    Arena *arena;
    GArray *windows;
    GPtrArray *drafts;
    Draft *group_rollup; // may be NULL
    GArray *chunks;      // JoinedChunk
};

void rollup_free(FileRollup *rollup)
{
    for (size_t i = 0; i < rollup->chunks->len; i++) {
        g_bytes_unref(g_array_index(rollup->chunks, JoinedChunk, i).data);
    }
    g_array_unref(rollup->chunks);
    g_clear_pointer(&rollup->group_rollup, draft_free);
    g_ptr_array_unref(rollup->drafts);
    g_array_unref(rollup->windows);
    arena_free(rollup->arena);
    g_free(rollup);
}

static Window *window_at(const FileRollup *rollup, size_t index)
{
    return &g_array_index(rollup->windows, Window, index);
}

// A group rollup only makes queries quicker, so it is left out if there is no room for it.
static void prepare_group_rollup(Sql *sql, FileRollup *rollup, const FileSpace *space)
{
    g_autoptr(Draft) group_rollup = draft_new();

    for (size_t i = 0; i < rollup->windows->len; i++) {
        Window *window = window_at(rollup, i);
        if (window->group_rollup == 0 ||
            group_rollup_read(sql, window->group_rollup, NULL).members == 0) {
            g_ptr_array_add(group_rollup->sources, window);
        }
    }
    if (group_rollup->sources->len >= GROUP_ROLLUP_MEMBERS_MIN) {
        rollup_blobs_of_group(sql, group_rollup);
        rollup->group_rollup = g_steal_pointer(&group_rollup);
    }
    if (!rollup_fits(rollup, space)) {
        g_clear_pointer(&rollup->group_rollup, draft_free);
    }
    rollup->taken = rollup->windows->len;
}

// Windows are added up only if they agree in their host, labels and counters' statuses, which keeps
// ratios and rates exact.
static void group_windows(FileRollup *rollup)
{
    g_autoptr(GHashTable) by_signature =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);

    for (size_t i = 0; i < rollup->windows->len; i++) {
        g_autoptr(GBytes) signature = window_signature(window_at(rollup, i));
        Draft *draft = g_hash_table_lookup(by_signature, signature);
        if (draft == NULL) {
            draft = draft_new();
            g_ptr_array_add(rollup->drafts, draft);
            g_hash_table_insert(by_signature, g_steal_pointer(&signature), draft);
        }
        g_ptr_array_add(draft->sources, window_at(rollup, i));
    }
}

// A host is done whole or not at all, so that it gets one window, unless it alone is too much.
static void leave_surplus(FileRollup *rollup, size_t windows_max, uint64_t samples_max)
{
    uint64_t samples = 0;
    size_t drafts = 0;

    rollup->taken = 0;
    while (drafts < rollup->drafts->len && rollup->taken < windows_max && samples < samples_max) {
        GPtrArray *sources = ((Draft *)rollup->drafts->pdata[drafts++])->sources;
        size_t count = 0;
        while (count < sources->len &&
               (drafts > 1 || (count < windows_max && samples < samples_max))) {
            samples += window_samples(sources->pdata[count++]);
        }
        g_ptr_array_set_size(sources, (int)count);
        rollup->taken += count;
    }
    g_ptr_array_set_size(rollup->drafts, (int)drafts);
}

static void join_chunks(Sql *sql, FileRollup *rollup)
{
    g_autoptr(TupleTable) trees = tuple_table_new(sizeof(int64_t), sizeof(int64_t));

    for (size_t i = 0; i < rollup->drafts->len; i++) {
        const GArray *series = ((const Draft *)rollup->drafts->pdata[i])->series;
        for (size_t j = 0; j < series->len; j++) {
            int64_t tree = g_array_index(series, DraftSeries, j).reading.tree;
            bool is_new = false;
            tuple_table_put(trees, &tree, &is_new);
            for (TreePart part = 0; part < PART_COUNT && is_new && tree != 0; part++) {
                JoinedChunk chunk = chunks_join(sql, tree, part);
                g_array_append_vals(rollup->chunks, &chunk, chunk.data != NULL);
            }
        }
    }
}

// A day's windows have no samples of their own, so their group rollup is made with them. That is a
// summary, which stays small however many samples it has.
static void prepare_windows(Sql *sql, FileRollup *rollup, size_t windows_max, uint64_t samples_max)
{
    Level level = rollup->pending.level + 1;
    bool keeps_stacks =
        level != LEVEL_HOUR || rollup->pending.start_ns >= marks_read(sql).of[TIER_1H];

    g_ptr_array_set_size(rollup->drafts, 0);
    g_clear_pointer(&rollup->group_rollup, draft_free);
    group_windows(rollup);
    leave_surplus(rollup, windows_max, level != LEVEL_DAY ? samples_max : UINT64_MAX);
    rollup_blobs_of_windows(sql, rollup->drafts, level, keeps_stacks);
    if (level == LEVEL_DAY && rollup->drafts->len > 0) {
        rollup->group_rollup = draft_new();
        for (size_t i = 0; i < rollup->drafts->len; i++) {
            const Draft *draft = rollup->drafts->pdata[i];
            g_ptr_array_extend(rollup->group_rollup->sources, draft->sources, NULL, NULL);
        }
        rollup_blobs_of_group(sql, rollup->group_rollup);
    }
}

bool rollup_fits(const FileRollup *rollup, const FileSpace *space)
{
    size_t bytes = rollup->group_rollup != NULL ? draft_bytes(rollup->group_rollup) : 0;

    for (size_t i = 0; i < rollup->drafts->len; i++) {
        bytes += draft_bytes(rollup->drafts->pdata[i]);
    }
    return (int64_t)(bytes + bytes / 2) <=
           MIN(space->spare_bytes, MIN(space->log_max / 2, BYTES_MAX)); // pages are seldom full
}

// The size of a roll-up is known only once it is made, so one that is too large is made again from
// a quarter of its windows.
static void prepare_roll(Sql *sql, FileRollup *rollup, const FileSpace *space)
{
    size_t step = (size_t)space->step;

    prepare_windows(sql, rollup, step * WINDOWS_PER_ROW, step * SAMPLES_PER_ROW);
    while (rollup->taken > 1 && !rollup_fits(rollup, space) && sql_ok(sql)) {
        prepare_windows(sql, rollup, (rollup->taken + 3) / 4, step * SAMPLES_PER_ROW);
    }
    if (rollup->pending.level == LEVEL_BATCH) {
        join_chunks(sql, rollup);
    }
}

FileRollup *rollup_prepare(Sql *sql, const PendingRollup *pending, const FileSpace *space)
{
    FileRollup *rollup = g_new(FileRollup, 1);
    Arena *arena = arena_new();

    *rollup = (FileRollup){
        .pending = *pending,
        .arena = arena,
        .windows = windows_read(sql, pending_rollup_range(pending), SIZE_MAX, arena),
        .drafts = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free),
        .chunks = g_array_new(false, false, sizeof(JoinedChunk)),
    };
    (pending->job == JOB_GROUP_ROLLUP ? prepare_group_rollup : prepare_roll)(sql, rollup, space);
    return rollup;
}

static void store_group_rollup(Sql *sql, const FileRollup *rollup)
{
    const GPtrArray *members = rollup->group_rollup->sources;
    int64_t group_rollup =
        draft_store_group_rollup(sql, rollup->group_rollup, rollup->pending.level, members->len);

    for (size_t i = 0; i < members->len; i++) {
        window_set_group_rollup(sql, members->pdata[i], group_rollup);
    }
}

static void store_windows(Sql *sql, const FileRollup *rollup)
{
    Level level = rollup->pending.level + 1;
    int64_t group_rollup =
        rollup->group_rollup != NULL
            ? draft_store_group_rollup(sql, rollup->group_rollup, level, rollup->drafts->len)
            : 0;

    for (size_t i = 0; i < rollup->drafts->len; i++) {
        const Draft *draft = rollup->drafts->pdata[i];
        draft_store_window(sql, draft, level, group_rollup);
        for (size_t j = 0; j < draft->sources->len; j++) {
            window_set_rolled(sql, draft->sources->pdata[j], true);
        }
    }
}

void rollup_apply(Sql *sql, const FileRollup *rollup)
{
    if (rollup->pending.job == JOB_ROLL) {
        store_windows(sql, rollup);
    } else if (rollup->group_rollup != NULL) {
        store_group_rollup(sql, rollup);
    }
    for (size_t i = 0; i < rollup->chunks->len; i++) {
        chunks_replace(sql, &g_array_index(rollup->chunks, JoinedChunk, i));
    }
    // It stays pending if this job left windows out, or a late batch has come since it was
    // prepared.
    if (rollup->taken == rollup->windows->len && pending_rollup_is_current(sql, &rollup->pending)) {
        pending_rollup_remove(sql, &rollup->pending);
    }
}
