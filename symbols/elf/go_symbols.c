// .gopclntab: a header, a pool of names, and a table of (entry, offset of a record that starts with
// the entry and the offset of its name), closed by the end of the last function.
#include "symbols/elf/elf_symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

static Cursor from(Cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    return bytes;
}

static void add_table(Cursor table, uint64_t text_address, SymbolTable *functions)
{
    Cursor header = table;
    uint32_t magic = cursor_u32(&header);
    size_t word = cursor_u32(&header) >> 24;

    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || (word != 4 && word != 8)) {
        return;
    }
    uint64_t count = cursor_unsigned(&header, word);
    cursor_take(&header, word);
    uint64_t base = cursor_unsigned(&header, word); // 0 where it is left to a relocation
    Cursor names = from(table, cursor_unsigned(&header, word));
    cursor_take(&header, 3 * word);
    Cursor records = from(table, cursor_unsigned(&header, word));
    Cursor index = records;

    for (uint32_t entry = cursor_u32(&index); count-- > 0 && !index.failed;) {
        Cursor record = from(records, cursor_u32(&index) + sizeof entry);
        Cursor name = from(names, cursor_u32(&record));
        uint32_t next = cursor_u32(&index);
        if (next > entry && !record.failed && !name.failed) {
            symbol_table_add(functions, (base != 0 ? base : text_address) + entry, next - entry,
                             cursor_string(&name));
        }
        entry = next;
    }
}

void go_symbols_add(Elf *elf, SymbolTable *functions)
{
    GElf_Shdr text = {0};
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    const char *name = NULL;

    elf_file_find_section(elf, ".text", &text);
    while (elf_file_next_section(elf, &section, &header, &name)) {
        if (g_str_has_suffix(name, ".gopclntab")) {
            add_table(elf_file_section_bytes(section), text.sh_addr, functions);
        }
    }
}
