#include "symbols/elf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_file.h"
#include "symbols/range_table.h"

enum {
    NESTING_MAX = SOURCE_FRAMES_MAX - 1
};

// libdw's own searches by address miss clang's units, which have no .debug_aranges, and functions
// in namespaces. So both are indexed here; the values are offsets of DIEs.
struct DebugInfo {
    Elf *elf;
    Elf *alt_elf;
    Dwarf *dwarf;
    Dwarf *alt;
    RangeTable *units;
    GHashTable *functions; // a RangeTable for each unit that has been looked into
};

// libdw inflates every debug section that it sees, at once. These describe variables and macros,
// and are often a third of the whole.
static void hide_unused_sections(Elf *elf)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_pubnames", ".debug_pubtypes",
                                         ".debug_aranges", ".debug_frame",    NULL};
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    const char *name = NULL;

    while (elf_file_next_section(elf, &section, &header, &name)) {
        if (g_strv_contains(unused, name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static uint64_t inflated_size(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    GElf_Chdr compressed;
    const char *name = NULL;
    uint64_t total = 0;

    while (elf_file_next_section(elf, &section, &header, &name)) {
        uint64_t size = g_str_has_prefix(name, ".debug_") ? header.sh_size : 0;
        if (g_str_has_prefix(name, ".zdebug_")) {
            size = 8 * header.sh_size;
        } else if (size > 0 && size <= UINT32_MAX && (header.sh_flags & SHF_COMPRESSED) &&
                   gelf_getchdr(section, &compressed) != NULL) {
            size = compressed.ch_size;
        }
        total += MIN(size, UINT32_MAX);
    }
    return total;
}

static void add_ranges(RangeTable *table, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > 1 && start < end) { // what the linker dropped is left at 0 or 1
            range_table_add(table, start, end - start, (uint32_t)dwarf_dieoffset(die));
        }
    }
}

static void index_units(DebugInfo *info)
{
    Dwarf_Die die;
    uint8_t type = 0;

    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            add_ranges(info->units, &die);
        }
    }
    range_table_seal(info->units, NULL, NULL);
}

static bool begin(DebugInfo *info)
{
    GElf_Shdr header;
    bool needs_alt = elf_file_find_section(info->elf, ".gnu_debugaltlink", &header) != NULL;

    info->alt = needs_alt ? dwarf_begin_elf(info->alt_elf, DWARF_C_READ, NULL) : NULL;
    if (needs_alt && info->alt == NULL) {
        return false;
    }
    info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
    if (info->dwarf != NULL && needs_alt) {
        dwarf_setalt(info->dwarf, info->alt);
    }
    elf_cntl(info->elf, ELF_C_FDDONE);
    elf_cntl(info->alt_elf, ELF_C_FDDONE);
    return info->dwarf != NULL;
}

DebugInfo *debug_info_open(int fd, int alt_fd, size_t size_max, bool *is_too_large)
{
    DebugInfo *info = g_new0(DebugInfo, 1);

    info->units = range_table_new();
    info->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    info->elf = elf_file_open(fd);
    info->alt_elf = elf_file_open(alt_fd);
    hide_unused_sections(info->elf);
    hide_unused_sections(info->alt_elf);

    uint64_t size = inflated_size(info->elf) + inflated_size(info->alt_elf);
    *is_too_large = size > size_max;
    if (size == 0 || *is_too_large || !begin(info)) {
        debug_info_close(info);
        return NULL;
    }
    index_units(info);
    return info;
}

void debug_info_close(DebugInfo *info)
{
    g_hash_table_unref(info->functions);
    g_array_unref(info->units);
    dwarf_end(info->dwarf);
    dwarf_end(info->alt);
    elf_end(info->elf);
    elf_end(info->alt_elf);
    g_free(info);
}

static bool find_die(const DebugInfo *info, const RangeTable *table, uint64_t address,
                     Dwarf_Die *die)
{
    const Range *range = range_table_find(table, address);

    return range != NULL && dwarf_offdie(info->dwarf, range->value, die) != NULL;
}

// The path may be relative to the unit's directory.
static const char *find_line(DebugInfo *info, uint64_t address, Dwarf_Die *unit, uint32_t *line)
{
    Dwarf_Line *row =
        find_die(info, info->units, address, unit) ? dwarf_getsrc_die(unit, address) : NULL;
    const char *path = dwarf_linesrc(row, NULL, NULL);
    int number = 0;

    if (path == NULL || dwarf_lineno(row, &number) != 0 || number <= 0) {
        return NULL;
    }
    *line = (uint32_t)number;
    return path;
}

static const char *base_name(const char *path)
{
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;

    return slash != NULL ? slash + 1 : path;
}

const char *debug_info_line(DebugInfo *info, uint64_t address, uint32_t *line)
{
    Dwarf_Die unit;

    return base_name(find_line(info, address, &unit, line));
}

char *debug_info_path(DebugInfo *info, uint64_t address, uint32_t *line)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *path = find_line(info, address, &unit, line);

    if (path == NULL || path[0] == '\0') {
        return NULL;
    }
    const char *directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    return g_build_filename(path[0] != '/' && directory != NULL ? directory : "", path, NULL);
}

static void add_line_edges(GArray *edges, Dwarf_Die *unit)
{
    Dwarf_Lines *lines = NULL;
    size_t count = 0;

    if (dwarf_getsrclines(unit, &lines, &count) != 0) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t address = 0;
        dwarf_lineaddr(dwarf_onesrcline(lines, i), &address);
        g_array_append_val(edges, address);
    }
}

static int compare_addresses(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

GArray *debug_info_line_edges(DebugInfo *info)
{
    GArray *edges = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Dwarf_Die unit;

    for (size_t i = 0; i < info->units->len; i++) {
        const Range *range = &g_array_index(info->units, Range, i);
        uint64_t ends[] = {range->start, range->start + range->size};
        g_array_append_vals(edges, ends, 2);
        if (dwarf_offdie(info->dwarf, range->value, &unit) != NULL &&
            g_hash_table_add(seen, unit.cu)) {
            add_line_edges(edges, &unit);
        }
    }
    g_array_sort(edges, compare_addresses);
    return edges;
}

static void index_functions(RangeTable *table, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    for (int at_end = dwarf_child(parent, &die); !at_end; at_end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) {
            add_ranges(table, &die);
        }
        if (tag != DW_TAG_inlined_subroutine && depth < NESTING_MAX) {
            index_functions(table, &die, depth + 1);
        }
    }
}

static const RangeTable *functions_of(DebugInfo *info, Dwarf_Die *unit)
{
    RangeTable *table = g_hash_table_lookup(info->functions, unit->cu);

    if (table == NULL) {
        table = range_table_new();
        index_functions(table, unit, 0);
        range_table_seal(table, NULL, NULL);
        g_hash_table_insert(info->functions, unit->cu, table);
    }
    return table;
}

// Replaces a scope with the one inside it that holds the address.
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;

    for (int at_end = dwarf_child(scope, &die); !at_end; at_end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&die, address) == 1) {
            *scope = die;
            return true;
        }
    }
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    static const unsigned sources[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *symbol = NULL;

    for (size_t i = 0; symbol == NULL && i < G_N_ELEMENTS(sources); i++) {
        symbol = dwarf_formstring(dwarf_attr_integrate(function, sources[i], &attribute));
    }
    return symbol;
}

// Returns 0 if the attribute is missing or out of range.
static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number <= UINT32_MAX ? (uint32_t)number : 0;
}

// Gives `caller` the file and line of the call that was replaced by an inlined function.
static void set_call_site(SourceFrame *caller, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    uint32_t line = number_of(inlined, DW_AT_call_line);
    Dwarf_Files *files = NULL;

    if (line != 0 && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        caller->file =
            base_name(dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL));
        caller->line = caller->file != NULL ? line : 0;
    }
}

size_t debug_info_frames(DebugInfo *info, uint64_t address,
                         SourceFrame frames[static SOURCE_FRAMES_MAX])
{
    SourceFrame *frame = frames;
    Dwarf_Die unit;
    Dwarf_Die scope;
    bool is_in_function = find_die(info, info->units, address, &unit) &&
                          find_die(info, functions_of(info, &unit), address, &scope);

    *frame = (SourceFrame){.start_line = is_in_function ? number_of(&scope, DW_AT_decl_line) : 0};
    for (int depth = 0; is_in_function && depth < NESTING_MAX && enter_scope(&scope, address);
         depth++) {
        const char *symbol =
            dwarf_tag(&scope) == DW_TAG_inlined_subroutine ? symbol_of(&scope) : NULL;
        if (symbol != NULL) {
            set_call_site(frame, &unit, &scope);
            *++frame = (SourceFrame){symbol, .start_line = number_of(&scope, DW_AT_decl_line)};
        }
    }
    frame->file = debug_info_line(info, address, &frame->line);
    return (size_t)(frame - frames) + 1;
}
