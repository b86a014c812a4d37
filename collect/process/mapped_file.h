// Opens the exact file that a process mapped, which may since have been replaced or deleted, and
// whose process may be gone.
#pragma once

#include "collect/process/processes.h"

typedef struct {
    int fd;
    int root_fd; // the root that its debug files would be under; may be -1
    struct stat status;
} MappedFile;

// False if the file cannot be found, or cannot be shown to be the same.
bool mapped_file_open(const Processes *processes, const Process *process, const Mapping *mapping,
                      MappedFile *file);
void mapped_file_close(MappedFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MappedFile, mapped_file_close)
