// Descriptors that close themselves, and the small files of /proc, /sys and state directories.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Closes *fd unless it is negative, and makes it -1. Keeps errno.
void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close))) int

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

// Whether a read would return at once.
bool fd_is_readable(int fd);

// Reads exactly `size` bytes at `offset`.
bool fd_read_at(int fd, void *bytes, size_t size, uint64_t offset);

// A file's text without trailing white space, or NULL if it cannot be read.
char *file_read(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

// The number in a file, or `fallback`.
int64_t file_read_number(const char *path, int64_t fallback);

// The names in a directory, sorted; none if it cannot be read.
GStrv directory_list(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

// Makes a directory that only its owner can enter, and its parents.
bool directory_make(const char *path, GError **error);

// Claims a directory for as long as the returned descriptor is open. -1 if another process has it.
int directory_lock(const char *path, GError **error);

// Replaces a file that only its owner can read. After a crash it is whole, or as it was.
bool file_write_private(const char *path, const void *bytes, size_t size, GError **error);
