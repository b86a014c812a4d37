#include "store/disk.h"

#include <sys/statvfs.h>

DiskSpace disk_space(const char *path)
{
    struct statvfs disk;

    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0) {
        return (DiskSpace){.size = RETENTION_SIZE_MAX, .free = RETENTION_SIZE_MAX};
    }
    uint64_t blocks_max = (UINT64_C(1) << 60) / MAX(disk.f_frsize, 1);
    return (DiskSpace){.size = (int64_t)(MIN(disk.f_blocks, blocks_max) * disk.f_frsize),
                       .free = (int64_t)(MIN(disk.f_bavail, blocks_max) * disk.f_frsize)};
}
