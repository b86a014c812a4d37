#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "store/sqlite/format/database.h"
#include "store/sqlite/handle.h"

#define EXISTS_MESSAGE "it exists\nhint: remove it, or name another file"

// The new file gets its name only when it is whole, and never at another file's cost.
static bool publish(const char *draft, int draft_fd, const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    auto_fd directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fsync(draft_fd) != 0) {
        return fail_errno(error, "cannot sync it");
    }
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) != 0 &&
        (errno != EINVAL || link(draft, path) != 0)) { // NFS has only the second
        return errno == EEXIST ? fail(error, ERROR_FAILED, EXISTS_MESSAGE)
                               : fail_errno(error, "cannot name it");
    }
    return directory_fd < 0 || fsync(directory_fd) == 0 || fail_errno(error, "cannot sync it");
}

static bool write_copy(FileStore *store, const char *path, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);

    if (lstat(path, &(struct stat){0}) == 0) {
        return fail(error, ERROR_FAILED, EXISTS_MESSAGE);
    }
    auto_fd draft_fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600);
    if (draft_fd < 0) {
        return fail(error, ERROR_FAILED, "%s\nhint: name a file in a directory that you can write",
                    g_strerror(errno));
    }
    bool written = database_copy(store->sql, draft, error) && publish(draft, draft_fd, path, error);
    unlink(draft);
    return written;
}

bool store_backup(Store *base, const char *path, GError **error)
{
    FileStore *store = file_store(base);

    if (!write_copy(store, path, error)) {
        g_prefix_error(error, "cannot write %s: ", path);
        return false;
    }
    return true;
}
