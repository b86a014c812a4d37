// A stub has no symbol. It jumps through a GOT slot, and that slot's relocation names the target.
#include "symbols/elf/elf_symbols.h"
#include "unwind/arch.h"

enum {
    STUB_SIZE_USUAL = 16
};

static void add_slots(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                      const SymbolTable *functions, SymbolTable *slots)
{
    Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Shdr symbols_header = {0};
    GElf_Rela relocation;

    gelf_getshdr(symbol_section, &symbols_header);
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != NULL; i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        const char *name = NULL;
        GElf_Sym symbol;
        if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
            name = symbol_table_find(functions, (uint64_t)relocation.r_addend);
        } else if (index != 0 && gelf_getsym(symbols, index, &symbol) != NULL) {
            name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
        }
        if (name != NULL) {
            symbol_table_add(slots, relocation.r_offset, 1, name);
        }
    }
}

// Linkers make stubs of 8, 16 or 24 bytes and do not always say which, so look at every 8.
static void add_stubs(Cursor code, uint64_t address, const SymbolTable *slots, SymbolTable *stubs)
{
    for (size_t at = 0; at < code.left; at += 8) {
        uint64_t slot = architecture.stub_slot(code.at + at, code.left - at, address + at);
        const char *target = symbol_table_find(slots, slot);
        if (target != NULL) {
            g_autofree char *name = g_strconcat(target, "@plt", NULL);
            symbol_table_add(stubs, address + at, MIN(STUB_SIZE_USUAL, code.left - at), name);
        }
    }
}

void plt_symbols_add(Elf *elf, const SymbolTable *functions, SymbolTable *stubs)
{
    g_autoptr(SymbolTable) slots = symbol_table_new();
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    const char *name = NULL;

    while (elf_file_next_section(elf, &section, &header, &name)) {
        if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC)) {
            add_slots(elf, section, &header, functions, slots);
        }
    }
    symbol_table_seal(slots);
    for (section = NULL; elf_file_next_section(elf, &section, &header, &name);) {
        if (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0) {
            add_stubs(elf_file_section_bytes(section), header.sh_addr, slots, stubs);
        }
    }
}
