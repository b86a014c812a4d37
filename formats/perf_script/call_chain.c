#include "formats/perf_script/call_chain.h"

#include "formats/import/names.h"
#include "model/batch_check.h"

// Above these are the vsyscall page, and the marks that perf puts in a chain.
#define KERNEL_ADDRESS_MIN UINT64_C(0xff00000000000000)
#define KERNEL_ADDRESS_MAX UINT64_C(0xffffffffff000000)

typedef struct {
    PerfFrame frame;
    uint64_t line_number;
} Link;

PerfChain perf_chain_new(Reading *reading)
{
    return (PerfChain){reading, g_array_new(false, false, sizeof(Link)),
                       g_array_new(false, false, sizeof(FunctionInfo))};
}

void perf_chain_clear(PerfChain *chain)
{
    g_clear_pointer(&chain->arena, arena_free);
    g_array_unref(chain->frames);
    g_array_unref(chain->links);
}

static PerfFrame *frame_at(const PerfChain *chain, size_t index)
{
    return &g_array_index(chain->links, Link, index).frame;
}

static void add_link(PerfChain *chain, PerfFrame frame)
{
    Link link = {frame, input_line_number(chain->reading->input)};

    if (chain->links->len <= BATCH_DEPTH_MAX) {
        link.frame.symbol = arena_strdup(chain->arena, frame.symbol);
        link.frame.dso = frame.dso != NULL ? arena_strdup(chain->arena, frame.dso) : NULL;
        chain->has_dsos |= frame.dso != NULL;
        g_array_append_val(chain->links, link);
    }
}

void perf_chain_start(PerfChain *chain, const PerfHeader *header)
{
    PerfFrame frame;

    g_clear_pointer(&chain->arena, arena_free);
    *chain = (PerfChain){chain->reading, g_array_set_size(chain->links, 0), chain->frames,
                         chain->has_dsos, arena_new()};
    if (perf_header_frame(header, &frame)) {
        add_link(chain, frame);
    }
}

bool perf_chain_add_line(PerfChain *chain, char *line)
{
    PerfSource source;
    PerfFrame frame;

    if (chain->links->len > 0 && perf_source_parse(line, &source)) {
        frame_at(chain, chain->links->len - 1)->is_inlined |= source.is_inlined;
        if (chain->links->len == 1) {
            chain->file = arena_strdup(chain->arena, naming_base(source.file));
            chain->line = source.line;
        }
        return true;
    }
    if (!perf_frame_parse(line, chain->has_dsos, &frame)) {
        return false;
    }
    if (!chain->has_frame_lines) { // what ended the header was then a data address
        g_array_set_size(chain->links, 0);
    }
    chain->has_frame_lines = true;
    add_link(chain, frame);
    return true;
}

// A line that was cut off lacks the dso that the others have.
static void drop_cut_links(PerfChain *chain)
{
    Link *links = (void *)chain->links->data;
    unsigned kept = 0;

    for (size_t i = 0; i < chain->links->len; i++) {
        if (chain->has_dsos && links[i].frame.dso == NULL && !links[i].frame.is_inlined) {
            reading_skip_line(chain->reading, links[i].line_number);
        } else {
            links[kept++] = links[i];
        }
    }
    g_array_set_size(chain->links, kept);
}

// perf also marks a real function as inlined if its symbol has another name, as `f.isra.0` does,
// and then leaves out its dso. What is truly inlined has a caller at the same address.
static bool is_inlined(const PerfChain *chain, size_t index)
{
    return frame_at(chain, index)->is_inlined && index + 1 < chain->links->len &&
           frame_at(chain, index + 1)->address == frame_at(chain, index)->address;
}

// Reports go by the leaf's function, which a chain may have without its dso, or not at all.
static void mend_leaf(PerfChain *chain, Input *leaves)
{
    size_t length = 0;
    char *line = input_line(leaves, &length);
    size_t owner = 0;
    PerfFrame leaf;

    if (line == NULL || !perf_frame_parse(line, true, &leaf)) {
        return;
    }
    if (chain->links->len == 0) {
        add_link(chain, leaf);
    }
    while (is_inlined(chain, owner)) {
        owner++;
    }
    if (frame_at(chain, owner)->dso == NULL) {
        frame_at(chain, owner)->symbol = leaf.symbol;
        frame_at(chain, owner)->dso = leaf.dso;
    }
}

static void name_frames(const PerfChain *chain, FunctionInfo *frames)
{
    for (size_t i = chain->links->len; i-- > 0;) {
        frames[i] = is_inlined(chain, i)
                        ? (FunctionInfo){PFLEET__KIND__INLINED, frames[i + 1].dso}
                        : naming_binary(frame_at(chain, i)->dso ?: "", chain->arena);
        frames[i].name = naming_function(frame_at(chain, i)->symbol, chain->arena);
    }
    // Only at the leaf's end, since a stack that was unwound badly has any number for an address.
    for (size_t i = 0; i < chain->links->len && frame_at(chain, i)->address >= KERNEL_ADDRESS_MIN;
         i++) {
        if (frames[i].kind == PFLEET__KIND__USER &&
            frame_at(chain, i)->address < KERNEL_ADDRESS_MAX) {
            frames[i].kind = PFLEET__KIND__KERNEL;
        }
    }
}

void perf_chain_finish(PerfChain *chain, Sample *sample)
{
    drop_cut_links(chain);
    // A bad line may have been a header, after which the leaves would be out of step.
    if (chain->reading->leaves != NULL && chain->reading->bad_lines == 0) {
        mend_leaf(chain, chain->reading->leaves);
    }
    FunctionInfo *frames = (void *)g_array_set_size(chain->frames, chain->links->len)->data;

    name_frames(chain, frames);
    sample->frames = frames;
    sample->depth = chain->links->len;
    sample->file = chain->file;
    sample->line = chain->line;
}
