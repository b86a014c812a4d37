#include "store/sqlite/write/open_trees.h"

#include "base/clock.h"
#include "store/sqlite/format/chunks.h"

enum {
    SHARED_GROUPS = 16,
    OPEN_TREES_MAX = 1024,
};

// Longer than any agent's interval.
#define IDLE_NS (6 * NS_PER_MINUTE)

typedef struct {
    int64_t hour;
    uint32_t capture;
    char *group;
    int64_t used_ns;
    TreeWriter *writer;
} OpenTree;

static void open_tree_free(void *data)
{
    OpenTree *tree = data;

    tree_writer_close(tree->writer);
    g_free(tree->group);
    g_free(tree);
}

OpenTrees *open_trees_new(Sql *sql, const StoreLimits *limits)
{
    OpenTrees open_trees = {sql, limits, g_ptr_array_new_with_free_func(open_tree_free)};

    return g_memdup2(&open_trees, sizeof open_trees);
}

void open_trees_free(OpenTrees *open_trees)
{
    g_ptr_array_unref(open_trees->trees);
    g_free(open_trees);
}

static OpenTree *find_open(const OpenTrees *open_trees, int64_t hour, uint32_t capture,
                           const char *group)
{
    for (size_t i = 0; i < open_trees->trees->len; i++) {
        OpenTree *tree = open_trees->trees->pdata[i];
        if (tree->hour == hour && tree->capture == capture && strcmp(tree->group, group) == 0) {
            return tree;
        }
    }
    return NULL;
}

static bool may_have_own_tree(const OpenTrees *open_trees, int64_t hour, const char *group)
{
    return SQL_NUMBER(open_trees->sql,
                      "SELECT count(DISTINCT host_group) < ?3 OR max(host_group = ?2) "
                      "FROM trees WHERE hour = ?1 AND capture = 0",
                      sql_int(hour), sql_text(group), sql_int(open_trees->limits->groups)) != 0;
}

static void seal(OpenTrees *open_trees, int64_t tree)
{
    SQL_RUN(open_trees->sql, "UPDATE trees SET sealed = 1 WHERE id = ?", sql_int(tree));
}

// NULL if the group has no tree to carry on with. One that cannot be read must not stop new data.
static TreeWriter *resume(OpenTrees *open_trees, const OpenTree *tree)
{
    int64_t id =
        SQL_NUMBER(open_trees->sql,
                   "SELECT id FROM trees WHERE (hour, capture, host_group, sealed) = (?, ?, ?, 0)",
                   sql_int(tree->hour), sql_int(tree->capture), sql_text(tree->group));
    if (id == 0) {
        return NULL;
    }
    TreeWriter *writer = tree_writer_open(open_trees->sql, id);

    if (sql_in_transaction(open_trees->sql) && !sql_check(open_trees->sql, NULL)) {
        g_clear_pointer(&writer, tree_writer_close);
        seal(open_trees, id);
    }
    return writer;
}

static OpenTree *open_tree(OpenTrees *open_trees, int64_t hour, uint32_t capture, const char *group)
{
    OpenTree *tree = g_new0(OpenTree, 1);

    *tree = (OpenTree){hour, capture, g_strdup(group)};
    tree->writer = resume(open_trees, tree);
    if (tree->writer == NULL) {
        int64_t id = SQL_INSERT(open_trees->sql,
                                "INSERT INTO trees (hour, capture, host_group) VALUES (?, ?, ?)",
                                sql_int(hour), sql_int(capture), sql_text(group));
        tree->writer = tree_writer_open(open_trees->sql, id);
    }
    g_ptr_array_add(open_trees->trees, tree);
    return tree;
}

char *open_trees_group(OpenTrees *open_trees, const char *wanted, int64_t start_ns)
{
    int64_t hour = start_ns / NS_PER_HOUR;

    return find_open(open_trees, hour, 0, wanted) != NULL ||
                   may_have_own_tree(open_trees, hour, wanted)
               ? g_strdup(wanted)
               : g_strdup_printf("#%u", g_str_hash(wanted) % SHARED_GROUPS);
}

TreeWriter *open_trees_tree(OpenTrees *open_trees, uint32_t capture, const char *group,
                            int64_t start_ns)
{
    int64_t hour = start_ns / NS_PER_HOUR;
    OpenTree *tree =
        find_open(open_trees, hour, capture, group) ?: open_tree(open_trees, hour, capture, group);

    tree->used_ns = clock_monotonic_ns();
    return tree->writer;
}

// Closes the tree that most needs it, if any does. A busy tree is sealed too, or its next batch
// would only read it back in.
static bool close_one(OpenTrees *open_trees)
{
    OpenTree *largest = NULL;
    OpenTree *stalest = NULL;
    size_t total = 0;
    int64_t latest_hour = 0;

    for (size_t i = 0; i < open_trees->trees->len; i++) {
        OpenTree *tree = open_trees->trees->pdata[i];
        size_t bytes = tree_writer_bytes(tree->writer);
        largest = i == 0 || bytes > tree_writer_bytes(largest->writer) ? tree : largest;
        stalest = i == 0 || tree->used_ns < stalest->used_ns ? tree : stalest;
        latest_hour = MAX(latest_hour, tree->hour);
        total += bytes;
    }
    if (largest == NULL) {
        return false;
    }
    bool crowded = total > open_trees->limits->stack_bytes;
    if (clock_monotonic_ns() - stalest->used_ns > IDLE_NS ||
        open_trees->trees->len > OPEN_TREES_MAX || (crowded && stalest->hour < latest_hour)) {
        return g_ptr_array_remove_fast(open_trees->trees, stalest);
    }
    if (crowded || tree_writer_bytes(largest->writer) > open_trees->limits->group_bytes) {
        seal(open_trees, tree_writer_id(largest->writer));
        return g_ptr_array_remove_fast(open_trees->trees, largest);
    }
    return false;
}

// Closes the tree, if it is open, and removes its parts from `first` on.
static void drop_parts(OpenTrees *open_trees, int64_t tree, TreePart first)
{
    for (size_t i = 0; i < open_trees->trees->len; i++) {
        if (tree_writer_id(((OpenTree *)open_trees->trees->pdata[i])->writer) == tree) {
            g_ptr_array_remove_index_fast(open_trees->trees, i);
        }
    }
    SQL_RUN(open_trees->sql, "DELETE FROM chunks WHERE tree = ? AND part >= ?", sql_int(tree),
            sql_int(first));
}

void open_trees_drop_tree(OpenTrees *open_trees, int64_t tree)
{
    drop_parts(open_trees, tree, PART_FRAMES);
    SQL_RUN(open_trees->sql, "DELETE FROM trees WHERE id = ?", sql_int(tree));
}

void open_trees_drop_sites(OpenTrees *open_trees, int64_t tree)
{
    drop_parts(open_trees, tree, PART_SITES);
    seal(open_trees, tree);
}

void open_trees_drop_capture(OpenTrees *open_trees, uint32_t capture)
{
    Sql *sql = open_trees->sql;
    int64_t tree = 0;

    while ((tree = SQL_NUMBER(sql, "SELECT id FROM trees WHERE capture = ?", sql_int(capture)))) {
        open_trees_drop_tree(open_trees, tree);
    }
    SQL_RUN(sql, "DELETE FROM captures WHERE id = ?", sql_int(capture));
}

void open_trees_trim(OpenTrees *open_trees)
{
    while (close_one(open_trees)) {
    }
}
