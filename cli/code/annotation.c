#include "cli/code/annotation.h"

#include "cli/code/objdump.h"

#define SOURCE_SIZE_MAX (16 * MIB)

typedef struct {
    Annotation *annotation;
    const LocalBinary *code;
    const LocalBinary *debug;
    const char *source_root;
    Arena *arena;
    CfiTable *frames;
    GHashTable *lines;   // SourceLine, by "PATH:LINE"
    GHashTable *sources; // by path: the file's lines in a GPtrArray, empty if it cannot be read
} Annotator;

static char *read_if_plain(const char *path)
{
    struct stat status;
    char *text = NULL;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        (size_t)status.st_size <= SOURCE_SIZE_MAX) {
        g_file_get_contents(path, &text, NULL, NULL);
    }
    return text;
}

// Under the root, /build/app/src/a.c may be build/app/src/a.c, app/src/a.c, src/a.c or a.c.
static char *read_under(const char *root, const char *path)
{
    char *text = NULL;

    for (const char *tail = path; text == NULL && tail != NULL; tail = strchr(tail + 1, '/')) {
        g_autofree char *moved = g_build_filename(root, tail, NULL);
        text = read_if_plain(moved);
    }
    return text;
}

static char *read_source(const char *path, const char *root)
{
    g_autofree char *original = read_if_plain(path);
    char *moved = root != NULL || original == NULL ? read_under(root ?: ".", path) : NULL;

    return moved ?: g_steal_pointer(&original);
}

static const char *source_text(Annotator *annotator, const char *path, uint32_t number)
{
    GPtrArray *lines = g_hash_table_lookup(annotator->sources, path);

    if (lines == NULL) {
        g_autofree char *text = read_source(path, annotator->source_root);
        lines = g_ptr_array_new();
        for (char *rest = text != NULL ? arena_strdup(annotator->arena, text) : NULL;
             rest != NULL;) {
            g_ptr_array_add(lines, strsep(&rest, "\n"));
        }
        g_hash_table_insert(annotator->sources, (char *)path, lines);
    }
    return number <= lines->len ? g_strstrip(g_strdelimit(lines->pdata[number - 1], "\t", ' '))
                                : NULL;
}

static SourceLine *line_for(Annotator *annotator, const char *key)
{
    SourceLine *line = g_hash_table_lookup(annotator->lines, key);

    if (line == NULL) {
        char *copy = arena_strdup(annotator->arena, key);
        line = arena_alloc(annotator->arena, sizeof *line);
        *line = (SourceLine){strrchr(copy, '/') != NULL ? strrchr(copy, '/') + 1 : copy};
        g_hash_table_insert(annotator->lines, copy, line);
    }
    return line;
}

static SourceLine *line_at(Annotator *annotator, uint64_t address)
{
    DebugInfo *info = annotator->debug->debug_info;
    uint32_t number = 0;
    g_autofree char *path = info != NULL ? debug_info_path(info, address, &number) : NULL;

    if (path == NULL) {
        return NULL;
    }
    g_autofree char *key = g_strdup_printf("%s:%u", path, number);
    SourceLine *line = line_for(annotator, key);
    if (line->path == NULL) {
        line->path = arena_strdup(annotator->arena, path);
        line->text = source_text(annotator, line->path, number);
    }
    return line;
}

static void add_instruction(void *context, uint64_t address, const char *text)
{
    Annotator *annotator = context;
    Instruction instruction = {address, text, line_at(annotator, address)};

    g_array_append_val(annotator->annotation->instructions, instruction);
}

// The function around an address, by its symbol or else its CFI; failing both, the address alone.
static Range find_function(const Annotator *annotator, uint64_t address)
{
    const Range *symbol = range_table_find(annotator->debug->functions->ranges, address)
                              ?: range_table_find(annotator->code->functions->ranges, address);
    uint64_t start = cfi_table_function_start(annotator->frames, address);
    uint64_t last = address;

    if (symbol != NULL) {
        return *symbol;
    }
    for (uint64_t step = 1 << 24; step > 0 && start != 0; step /= 2) {
        last += cfi_table_function_start(annotator->frames, last + step) == start ? step : 0;
    }
    return start != 0 ? (Range){start, (uint32_t)(last + 1 - start)} : (Range){address, 1};
}

static bool disassemble_function(Annotator *annotator, uint64_t address, uint64_t *end,
                                 GError **error)
{
    GArray *instructions = annotator->annotation->instructions;
    size_t first = instructions->len;
    Range function = find_function(annotator, address);
    uint64_t start = MAX(function.start, *end);

    *end = function.start + function.size;
    if (!objdump_disassemble(annotator->code->path, start, *end, annotator->arena, add_instruction,
                             annotator, error)) {
        return false;
    }
    g_array_index(instructions, Instruction, first).starts_range = true;
    return true;
}

static void charge_instruction(Annotator *annotator, Instruction *instruction,
                               const AddressSamples *hit)
{
    if (instruction->line == NULL && hit->srcline[0] != '\0') {
        instruction->line = line_for(annotator, hit->srcline);
    }
    SourceLine *line = (SourceLine *)instruction->line;

    if (line != NULL && line->total.samples == 0) {
        g_ptr_array_add(annotator->annotation->lines, line);
    }
    if (line != NULL) {
        sample_sum_add(&line->total, hit->total);
    }
    sample_sum_add(&instruction->total, hit->total);
    sample_sum_add(&annotator->annotation->total, hit->total);
}

static bool add_hits(Annotator *annotator, const GArray *hits, GError **error)
{
    GArray *instructions = annotator->annotation->instructions;
    uint64_t end = 0;

    for (size_t i = 0, at = 0; i < hits->len; i++) {
        const AddressSamples *hit = &g_array_index(hits, AddressSamples, i);
        uint64_t address = hit->address + (annotator->debug->base ?: annotator->code->base);
        if (address >= end && !disassemble_function(annotator, address, &end, error)) {
            return false;
        }
        while (at + 1 < instructions->len &&
               g_array_index(instructions, Instruction, at + 1).address <= address) {
            at++;
        }
        charge_instruction(annotator, &g_array_index(instructions, Instruction, at), hit);
    }
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    return (((const AddressSamples *)a)->address > ((const AddressSamples *)b)->address) -
           (((const AddressSamples *)a)->address < ((const AddressSamples *)b)->address);
}

static int compare_hottest_first(const void *a, const void *b)
{
    Sum left = (*(SourceLine *const *)a)->total.weight;
    Sum right = (*(SourceLine *const *)b)->total.weight;

    return (left < right) - (left > right);
}

bool annotation_make(Annotation *annotation, const LocalBinary *code, const LocalBinary *debug,
                     GArray *hits, const char *source_root, Arena *arena, GError **error)
{
    g_autoptr(CfiTable) frames = elf_layout_cfi(&code->layout, &code->file->fds[CODE_FD_MAIN]);
    g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    Annotator annotator = {annotation, code, debug, source_root, arena, frames, lines, sources};

    *annotation = (Annotation){.instructions = g_array_new(false, false, sizeof(Instruction)),
                               .lines = g_ptr_array_new()};
    g_array_sort(hits, compare_addresses);
    if (!add_hits(&annotator, hits, error)) {
        return false;
    }
    g_ptr_array_sort(annotation->lines, compare_hottest_first);
    return true;
}

void annotation_clear(Annotation *annotation)
{
    g_clear_pointer(&annotation->instructions, g_array_unref);
    g_clear_pointer(&annotation->lines, g_ptr_array_unref);
}
