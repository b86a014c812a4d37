#include "formats/perf_script/call_chain.h"

#include "formats/reader/names.h"
#include "model/batch_check.h"

// Above these are the vsyscall page, and the marks that perf puts in a chain.
#define KERNEL_ADDRESS_MIN UINT64_C(0xff00000000000000)
#define KERNEL_ADDRESS_MAX UINT64_C(0xffffffffff000000)

typedef struct {
    PerfFrame frame;
    uint64_t line_number; // in the input
    PerfSource source;
} ChainLink;

PerfChain perf_chain_new(ImportFile *file, ImportInput *leaves)
{
    return (PerfChain){file, leaves, g_array_new(false, false, sizeof(ChainLink)),
                       g_array_new(false, false, sizeof(ImportFrame))};
}

void perf_chain_clear(PerfChain *chain)
{
    g_clear_pointer(&chain->arena, arena_free);
    g_array_unref(chain->frames);
    g_array_unref(chain->links);
}

static PerfFrame *frame_at(const PerfChain *chain, size_t index)
{
    return &g_array_index(chain->links, ChainLink, index).frame;
}

static void add_link(PerfChain *chain, PerfFrame frame)
{
    ChainLink link = {frame, input_line_number(chain->file->input)};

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
    chain->arena = arena_new();
    chain->has_frame_lines = false;
    g_array_set_size(chain->links, 0);
    if (perf_header_frame(header, &frame)) {
        add_link(chain, frame);
    }
}

bool perf_chain_add_line(PerfChain *chain, char *line)
{
    PerfSource source;
    PerfFrame frame;

    if (chain->links->len > 0 && perf_source_parse(line, &source)) {
        ChainLink *last = &g_array_index(chain->links, ChainLink, chain->links->len - 1);
        last->frame.is_inlined |= source.is_inlined;
        last->source = source;
        last->source.file = arena_strdup(chain->arena, names_base(source.file));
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
    ChainLink *links = (void *)chain->links->data;
    unsigned kept = 0;

    for (size_t i = 0; i < chain->links->len; i++) {
        if (chain->has_dsos && links[i].frame.dso == NULL && !links[i].frame.is_inlined) {
            import_file_skip_line(chain->file, links[i].line_number);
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

// Reports charge a sample to its leaf's function, but a call chain may lack that function or its
// dso. Both then come from the next line of `leaves`.
static void complete_leaf(PerfChain *chain, ImportInput *leaves)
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

// The caller's frame must be described already, since an inlined function is in its binary.
static void describe_frame(const PerfChain *chain, ImportFrame *frames, size_t index)
{
    const ChainLink *link = &g_array_index(chain->links, ChainLink, index);
    FunctionInfo function;

    if (is_inlined(chain, index)) {
        function = frames[index + 1].function;
        function.kind = PFLEET__KIND__INLINED;
    } else {
        function = names_binary(link->frame.dso ?: "", chain->arena);
    }
    function.name = names_function(link->frame.symbol, chain->arena);
    frames[index] = (ImportFrame){function, link->source.file, link->source.line};
}

static void name_frames(const PerfChain *chain, ImportFrame *frames)
{
    for (size_t i = chain->links->len; i-- > 0;) {
        describe_frame(chain, frames, i);
    }
    // A high address marks kernel code only at the leaf's end of a stack. Further up, bad unwinding
    // can give any number.
    for (size_t i = 0; i < chain->links->len && frame_at(chain, i)->address >= KERNEL_ADDRESS_MIN;
         i++) {
        if (frames[i].function.kind == PFLEET__KIND__USER &&
            frame_at(chain, i)->address < KERNEL_ADDRESS_MAX) {
            frames[i].function.kind = PFLEET__KIND__KERNEL;
        }
    }
}

void perf_chain_finish(PerfChain *chain, ImportSample *sample)
{
    drop_cut_links(chain);
    // A bad line may have been a header, and then the leaves no longer match the samples.
    if (chain->leaves != NULL && chain->file->bad_lines == 0) {
        complete_leaf(chain, chain->leaves);
    }
    ImportFrame *frames = (void *)g_array_set_size(chain->frames, chain->links->len)->data;

    name_frames(chain, frames);
    sample->frames = frames;
    sample->depth = chain->links->len;
}
