#include "symbols/code_file.h"

#include <limits.h>
#include <xxhash.h>

#include "base/files.h"
#include "symbols/confined_open.h"

#define DEBUG_ROOT "/usr/lib/debug"

uint64_t file_stamp(const struct stat *status)
{
    uint64_t info[] = {status->st_dev,         status->st_ino,          status->st_size,
                       status->st_mtim.tv_sec, status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
                       status->st_ctim.tv_nsec};

    return XXH3_64bits(info, sizeof info);
}

CodeFile *code_file_new(const char *name)
{
    CodeFile *file = g_atomic_rc_box_new0(CodeFile);

    file->name = g_strdup(name);
    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        file->fds[i] = -1;
    }
    return file;
}

CodeFile *code_file_ref(CodeFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *pointer)
{
    CodeFile *file = pointer;

    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        fd_close(&file->fds[i]);
    }
    g_free(file->name);
    g_free(file->build_id);
}

void code_file_unref(CodeFile *file)
{
    g_atomic_rc_box_release_full(file, clear_file);
}

typedef struct {
    int root_fd;
    struct stat binary;
    const char *build_id; // that the file must have; "" if the binary has none
    ElfLayout layout;     // of the file that was found
    char *directory;      // likewise
} DebugFileSearch;

// A binary may name any path, so take only what its owner could read anyway.
static int open_candidate(DebugFileSearch *search, char *owned_path)
{
    g_autofree char *path = owned_path;
    struct stat status;
    auto_fd fd = confined_open(search->root_fd, path, true, &status);

    if (fd < 0 || file_stamp(&status) == file_stamp(&search->binary) ||
        !((status.st_mode & S_IROTH) || status.st_uid == search->binary.st_uid) ||
        !elf_layout_read(fd, &search->layout) ||
        strcmp(search->layout.build_id, search->build_id) != 0) {
        return -1;
    }
    g_free(search->directory);
    search->directory = g_path_get_dirname(path);
    return g_steal_fd(&fd);
}

static int open_by_build_id(DebugFileSearch *search)
{
    const char *id = search->build_id;

    if (strlen(id) <= 2) {
        return -1;
    }
    return open_candidate(search,
                          g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
}

static Cursor read_link(int fd, ElfSpan span, char buffer[PATH_MAX])
{
    bool was_read = span.size <= PATH_MAX && fd_read_at(fd, buffer, span.size, span.offset);

    return cursor_over(buffer, was_read ? span.size : 0);
}

static int open_by_debug_link(DebugFileSearch *search, CodeFile *file, const ElfLayout *layout)
{
    static const char *const patterns[] = {"%s/%s", "%s/.debug/%s", DEBUG_ROOT "%s/%s"};
    char buffer[PATH_MAX];
    Cursor link = read_link(file->fds[CODE_FD_MAIN], layout->debug_link, buffer);
    const char *name = cursor_string(&link);
    int fd = -1;

    cursor_take(&link, link.left % 4);
    file->debug_crc = cursor_u32(&link);
    file->must_check_crc = search->build_id[0] == '\0';
    if (link.failed || strchr(name, '/') != NULL) {
        return -1;
    }
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(patterns); i++) {
        fd = open_candidate(search, g_strdup_printf(patterns[i], search->directory, name));
    }
    return fd;
}

static int open_alt(DebugFileSearch search, int fd, ElfSpan alt_link)
{
    char buffer[PATH_MAX];
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    Cursor link = read_link(fd, alt_link, buffer);
    const char *name = cursor_string(&link);

    build_id_format(link, build_id);
    if (build_id[0] == '\0') {
        return -1;
    }
    char *path = g_build_filename(name[0] == '/' ? "/" : search.directory, name, NULL);
    search.build_id = build_id;
    search.directory = NULL;
    int alt = open_candidate(&search, path);
    alt = alt >= 0 ? alt : open_by_build_id(&search);
    g_free(search.directory);
    return alt;
}

// Unlike file_stamp(), this stays the same when the file is deleted or renamed.
static uint64_t contents_stamp(const struct stat *status)
{
    return file_stamp(&(struct stat){.st_size = status->st_size, .st_mtim = status->st_mtim});
}

static uint64_t stamp_all(const CodeFile *file, uint64_t (*stamp)(const struct stat *status))
{
    uint64_t stamps[CODE_FD_COUNT] = {0};
    struct stat status;

    for (size_t i = 0; i < CODE_FD_COUNT; i++) {
        if (fstat(file->fds[i], &status) == 0) {
            stamps[i] = stamp(&status);
        }
    }
    return XXH3_64bits(stamps, sizeof stamps);
}

bool code_file_has_changed(const CodeFile *file)
{
    return !file->is_jit && stamp_all(file, contents_stamp) != file->contents;
}

CodeFile *code_file_new_elf(int fd, const ElfLayout *layout, int root_fd, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    CodeFile *file = code_file_new(name);
    DebugFileSearch search = {root_fd, .build_id = layout->build_id,
                              .directory = g_path_get_dirname(path)};
    ElfLayout identified = *layout;

    elf_layout_ensure_build_id(fd, &identified);
    file->build_id = g_strdup(identified.build_id);
    file->fds[CODE_FD_MAIN] = fd;
    fstat(fd, &search.binary);

    int debug_fd = open_by_build_id(&search);
    debug_fd = debug_fd >= 0 ? debug_fd : open_by_debug_link(&search, file, layout);
    file->fds[CODE_FD_DEBUG] = debug_fd;
    file->fds[CODE_FD_ALT] = debug_fd >= 0
                                 ? open_alt(search, debug_fd, search.layout.debug_alt_link)
                                 : open_alt(search, fd, layout->debug_alt_link);
    g_free(search.directory);
    file->source = file->identity = stamp_all(file, file_stamp);
    file->contents = stamp_all(file, contents_stamp);
    return file;
}
