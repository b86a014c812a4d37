// How a tree is stored: each of its parts is a few columns that only grow, a chunk at a time.
#pragma once

#include "store/sqlite/format/columns.h"

typedef enum {
    PART_FRAMES,
    PART_NODES,
    PART_SITES, // where samples were taken
    PART_CALLS, // where one frame called another
    PART_COUNT,
} TreePart;

enum {
    FRAME_FUNCTION, // its difference from the frame before
    FRAME_OWNER,    // its difference from the function
    FRAME_TRUNCATED,
    FRAME_COLUMNS,
};

enum {
    NODE_PARENT, // how far back
    NODE_FRAME,
    NODE_COLUMNS,
};

// The columns of both PART_SITES and PART_CALLS.
enum {
    SITE_FRAME,   // its difference from the site before
    SITE_ADDRESS, // the rest are differences from the same frame's site before, or the call before
    SITE_BUILD_ID,
    SITE_FILE,
    SITE_LINE,
    SITE_START_LINE, // the first release wrote neither of these two
    SITE_CALLEE,
    SITE_COLUMNS,
};

static const size_t part_columns[PART_COUNT] = {FRAME_COLUMNS, NODE_COLUMNS, SITE_COLUMNS,
                                                SITE_COLUMNS};

// Stores the columns, which hold the part's items from `position` up to `end`, and empties them.
void chunks_append(Sql *sql, int64_t tree, TreePart part, uint32_t position, uint32_t end,
                   ColumnWriter *columns);

// Receives the columns of the next few items. False means damage.
typedef bool (*ChunkReader)(void *context, uint64_t *const *columns, uint32_t count);

// How many items the part says that it has, or 0 if that is absurdly many.
uint32_t chunks_item_count(Sql *sql, int64_t tree, TreePart part);

void chunks_read(Sql *sql, int64_t tree, TreePart part, ChunkReader read, void *context);

// Each batch leaves small chunks, which are slow to read and compress badly. This is one chunk
// that can take the place of a run of them.
typedef struct {
    int64_t tree;
    TreePart part;
    uint32_t position;
    uint32_t end;
    GBytes *data;
} JoinedChunk;

// `data` is NULL if the part has no run worth joining.
JoinedChunk chunks_join(Sql *sql, int64_t tree, TreePart part);

// Does nothing if the run is no longer there.
void chunks_replace(Sql *sql, const JoinedChunk *chunk);
