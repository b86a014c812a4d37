#include "store/sqlite/write/open_trees.h"

#include "base/clock.h"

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

struct Forest {
    Sql *sql;
    const StoreLimits *limits;
    GPtrArray *trees;
};

static void open_tree_free(void *data)
{
    OpenTree *tree = data;

    tree_writer_close(tree->writer);
    g_free(tree->group);
    g_free(tree);
}

Forest *forest_new(Sql *sql, const StoreLimits *limits)
{
    Forest *forest = g_new0(Forest, 1);

    *forest = (Forest){sql, limits, g_ptr_array_new_with_free_func(open_tree_free)};
    return forest;
}

void forest_free(Forest *forest)
{
    g_ptr_array_unref(forest->trees);
    g_free(forest);
}

static OpenTree *find_open(const Forest *forest, int64_t hour, uint32_t capture, const char *group)
{
    for (size_t i = 0; i < forest->trees->len; i++) {
        OpenTree *tree = forest->trees->pdata[i];
        if (tree->hour == hour && tree->capture == capture && strcmp(tree->group, group) == 0) {
            return tree;
        }
    }
    return NULL;
}

static bool may_have_own_tree(const Forest *forest, int64_t hour, const char *group)
{
    return SQL_NUMBER(forest->sql,
                      "SELECT count(DISTINCT host_group) < ?3 OR max(host_group = ?2) "
                      "FROM trees WHERE hour = ?1 AND capture = 0",
                      sql_int(hour), sql_text(group), sql_int(forest->limits->groups)) != 0;
}

static void seal(Forest *forest, int64_t tree)
{
    SQL_RUN(forest->sql, "UPDATE trees SET sealed = 1 WHERE id = ?", sql_int(tree));
}

// NULL if the group has no tree to carry on with. One that cannot be read must not stop new data.
static TreeWriter *resume(Forest *forest, const OpenTree *tree)
{
    int64_t id =
        SQL_NUMBER(forest->sql,
                   "SELECT id FROM trees WHERE (hour, capture, host_group, sealed) = (?, ?, ?, 0)",
                   sql_int(tree->hour), sql_int(tree->capture), sql_text(tree->group));
    if (id == 0) {
        return NULL;
    }
    TreeWriter *writer = tree_writer_open(forest->sql, id);
    bool in_transaction = sqlite3_get_autocommit(forest->sql->connection) == 0;

    if (in_transaction && !sql_check(forest->sql, NULL)) {
        g_clear_pointer(&writer, tree_writer_close);
        seal(forest, id);
    }
    return writer;
}

static OpenTree *open_tree(Forest *forest, int64_t hour, uint32_t capture, const char *group)
{
    OpenTree *tree = g_new0(OpenTree, 1);

    *tree = (OpenTree){hour, capture, g_strdup(group)};
    tree->writer = resume(forest, tree);
    if (tree->writer == NULL) {
        int64_t id = SQL_INSERT(forest->sql,
                                "INSERT INTO trees (hour, capture, host_group) VALUES (?, ?, ?)",
                                sql_int(hour), sql_int(capture), sql_text(group));
        tree->writer = tree_writer_open(forest->sql, id);
    }
    g_ptr_array_add(forest->trees, tree);
    return tree;
}

char *forest_group(Forest *forest, const char *wanted, int64_t start_ns)
{
    int64_t hour = start_ns / NS_PER_HOUR;

    return find_open(forest, hour, 0, wanted) != NULL || may_have_own_tree(forest, hour, wanted)
               ? g_strdup(wanted)
               : g_strdup_printf("#%u", g_str_hash(wanted) % SHARED_GROUPS);
}

TreeWriter *forest_tree(Forest *forest, uint32_t capture, const char *group, int64_t start_ns)
{
    int64_t hour = start_ns / NS_PER_HOUR;
    OpenTree *tree =
        find_open(forest, hour, capture, group) ?: open_tree(forest, hour, capture, group);

    tree->used_ns = clock_monotonic_ns();
    return tree->writer;
}

// Closes the tree that most needs it, if any does. A busy tree is sealed too, or its next batch
// would only read it back in.
static bool close_one(Forest *forest)
{
    OpenTree *largest = NULL;
    OpenTree *stalest = NULL;
    size_t total = 0;
    int64_t latest_hour = 0;

    for (size_t i = 0; i < forest->trees->len; i++) {
        OpenTree *tree = forest->trees->pdata[i];
        size_t bytes = tree_writer_bytes(tree->writer);
        largest = i == 0 || bytes > tree_writer_bytes(largest->writer) ? tree : largest;
        stalest = i == 0 || tree->used_ns < stalest->used_ns ? tree : stalest;
        latest_hour = MAX(latest_hour, tree->hour);
        total += bytes;
    }
    if (largest == NULL) {
        return false;
    }
    bool crowded = total > forest->limits->stack_bytes;
    if (clock_monotonic_ns() - stalest->used_ns > IDLE_NS || forest->trees->len > OPEN_TREES_MAX ||
        (crowded && stalest->hour < latest_hour)) {
        return g_ptr_array_remove_fast(forest->trees, stalest);
    }
    if (crowded || tree_writer_bytes(largest->writer) > forest->limits->group_bytes) {
        seal(forest, tree_writer_id(largest->writer));
        return g_ptr_array_remove_fast(forest->trees, largest);
    }
    return false;
}

void forest_forget(Forest *forest, int64_t tree)
{
    for (size_t i = 0; i < forest->trees->len; i++) {
        if (tree_writer_id(((OpenTree *)forest->trees->pdata[i])->writer) == tree) {
            g_ptr_array_remove_index_fast(forest->trees, i);
        }
    }
}

void forest_trim(Forest *forest)
{
    while (close_one(forest)) {
    }
}
