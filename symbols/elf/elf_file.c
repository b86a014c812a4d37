#include "symbols/elf/elf_file.h"

Elf *elf_file_open(int fd)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

    return elf_kind(elf) == ELF_K_ELF ? g_steal_pointer(&elf) : NULL;
}

bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header, const char **name)
{
    size_t names = 0;

    if (elf_getshdrstrndx(elf, &names) != 0) {
        return false;
    }
    while ((*section = elf_nextscn(elf, *section)) != NULL) {
        if (gelf_getshdr(*section, header) != NULL && header->sh_type != SHT_NOBITS &&
            (*name = elf_strptr(elf, names, header->sh_name)) != NULL) {
            return true;
        }
    }
    return false;
}

Elf_Scn *elf_file_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    const char *found = NULL;

    while (elf_file_next_section(elf, &section, header, &found)) {
        if (strcmp(found, name) == 0) {
            return section;
        }
    }
    return NULL;
}

Cursor elf_file_section_bytes(Elf_Scn *section)
{
    const Elf_Data *data = elf_rawdata(section, NULL);

    return data != NULL && data->d_buf != NULL ? cursor_over(data->d_buf, data->d_size)
                                               : (Cursor){0};
}
