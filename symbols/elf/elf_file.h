// Opens ELF files and finds their sections, through libelf. The agent calls this only in its
// helper.
#pragma once

#include <gelf.h>

#include "base/cursor.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

// Sections are read, not mapped: a mapped file that is cut short raises SIGBUS. NULL on failure.
Elf *elf_file_open(int fd);

// Steps to the next section that has contents. Start with *section NULL.
bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header, const char **name);

// NULL if there is none.
Elf_Scn *elf_file_find_section(Elf *elf, const char *name, GElf_Shdr *header);

// Empty for NULL.
Cursor elf_file_section_bytes(Elf_Scn *section);
