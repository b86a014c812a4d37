#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

void fd_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
    errno = saved;
}

bool fd_is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

bool fd_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

char *file_read(const char *path_format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

int64_t file_read_number(const char *path, int64_t fallback)
{
    g_autofree char *text = file_read("%s", path);

    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

GStrv directory_list(const char *path_format, ...)
{
    va_list arguments;

    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);

    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; directory != NULL && (name = g_dir_read_name(directory)) != NULL;) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, text_compare);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

bool directory_make(const char *path, GError **error)
{
    if (g_mkdir_with_parents(path, 0700) != 0 || access(path, W_OK) != 0) {
        error_set_errno(error, "cannot write to the directory %s", path);
        return error_hint(error, "run as its owner, or name another with --state DIR");
    }
    return true;
}

int directory_lock(const char *path, GError **error)
{
    auto_fd fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0) {
        error_set_errno(error, "cannot open %s", path);
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        error_set(error, ERROR_FAILED,
                  "another %s is using %s\nhint: stop it, or give this one its own --state DIR",
                  g_get_prgname(), path);
    } else {
        return g_steal_fd(&fd);
    }
    return -1;
}

bool file_write_private(const char *path, const void *bytes, size_t size, GError **error)
{
    return g_file_set_contents_full(path, bytes, (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}
