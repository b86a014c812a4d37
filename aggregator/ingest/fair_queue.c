#include "aggregator/ingest/fair_queue.h"

#include <glib.h>

// A tree: the root holds a queue for each key that has items, each of those a queue for each such
// connection, and those the items.
struct FairQueue {
    uint64_t id;
    GQueue entries;       // in the order of their turns
    GHashTable *children; // the same entries by id; NULL if they are items
};

static FairQueue *node_new(uint64_t id, bool has_children)
{
    FairQueue *node = g_new0(FairQueue, 1);

    node->id = id;
    node->children = has_children ? g_hash_table_new(g_int64_hash, g_int64_equal) : NULL;
    return node;
}

FairQueue *fair_queue_new(void)
{
    return node_new(0, true);
}

void fair_queue_free(FairQueue *queue)
{
    g_clear_pointer(&queue->children, g_hash_table_unref);
    g_free(queue);
}

bool fair_queue_is_empty(const FairQueue *queue)
{
    return queue->entries.length == 0;
}

static FairQueue *find_or_add_child(FairQueue *parent, uint64_t id, bool has_children)
{
    FairQueue *child = g_hash_table_lookup(parent->children, &id);

    if (child == NULL) {
        child = node_new(id, has_children);
        g_hash_table_insert(parent->children, &child->id, child);
        g_queue_push_tail(&parent->entries, child);
    }
    return child;
}

void fair_queue_push(FairQueue *queue, SenderId sender, void *item)
{
    FairQueue *of_key = find_or_add_child(queue, sender.key, true);

    g_queue_push_tail(&find_or_add_child(of_key, sender.connection, false)->entries, item);
}

// The child that has just been served goes last, or goes away if it has nothing left.
static void end_turn(FairQueue *parent)
{
    FairQueue *child = g_queue_pop_head(&parent->entries);

    if (fair_queue_is_empty(child)) {
        g_hash_table_remove(parent->children, &child->id);
        fair_queue_free(child);
    } else {
        g_queue_push_tail(&parent->entries, child);
    }
}

void *fair_queue_pop(FairQueue *queue)
{
    if (fair_queue_is_empty(queue)) {
        return NULL;
    }
    FairQueue *of_key = g_queue_peek_head(&queue->entries);
    FairQueue *of_connection = g_queue_peek_head(&of_key->entries);
    void *item = g_queue_pop_head(&of_connection->entries);

    end_turn(of_key);
    end_turn(queue);
    return item;
}
