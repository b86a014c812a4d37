#include "agent/perf/cgroupfs.h"

#include <dirent.h>
#include <mntent.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"

enum {
    DEPTH_MAX = 32
};

// The hierarchy's mount point, or NULL.
static char *find_root(void)
{
    g_autoptr(FILE) mounts = fopen("/proc/self/mounts", "re");
    struct mntent entry;
    char line[4096];
    char *root = NULL;

    while (mounts != NULL && getmntent_r(mounts, &entry, line, sizeof line) != NULL) {
        bool is_v1 = strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event");
        if (is_v1 || (root == NULL && strcmp(entry.mnt_type, "cgroup2") == 0)) {
            g_free(root);
            root = g_strdup(entry.mnt_dir);
        }
    }
    return root;
}

static void walk(const char *root, const char *path, int depth, CgroupVisitor visit, void *context)
{
    g_autofree char *whole = g_strconcat(root, path, NULL);
    DIR *directory = depth < DEPTH_MAX ? opendir(whole) : NULL;

    if (directory == NULL) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, "..") == 0) {
            continue;
        }
        if (strcmp(entry->d_name, ".") == 0) {
            visit(context, depth == 0 ? "/" : path, entry->d_ino);
        } else {
            g_autofree char *child = g_strconcat(path, "/", entry->d_name, NULL);
            walk(root, child, depth + 1, visit, context);
        }
    }
    closedir(directory);
}

void cgroupfs_walk(CgroupVisitor visit, void *context)
{
    g_autofree char *root = find_root();

    if (root != NULL) {
        walk(root, "", 0, visit, context);
    }
}

static bool is_cgroup(const char *directory)
{
    g_autofree char *members = g_build_filename(directory, "cgroup.procs", NULL);

    return g_file_test(members, G_FILE_TEST_EXISTS);
}

char *cgroupfs_find(const char *path, GError **error)
{
    g_autofree char *root = find_root();
    g_autofree char *below_root = root != NULL ? g_build_filename(root, path, NULL) : NULL;

    if (root == NULL) {
        error_set(error, ERROR_UNSUPPORTED,
                  "neither cgroup v2 nor v1's perf_event controller is mounted\n"
                  "hint: name the processes instead, with --pid");
    } else if (g_str_has_prefix(path, root) && is_cgroup(path)) {
        return g_strdup(path);
    } else if (is_cgroup(below_root)) {
        return g_steal_pointer(&below_root);
    } else {
        error_set(error, ERROR_FAILED,
                  "there is no cgroup '%s' under %s\nhint: /proc/PID/cgroup names a process's",
                  path, root);
    }
    return NULL;
}

typedef struct {
    const char *suffix;
    char *found;
} UnitSearch;

static void match_unit(void *context, const char *path, uint64_t id)
{
    UnitSearch *search = context;

    // The shortest path is the host's own unit, not its namesake in a container.
    if (g_str_has_suffix(path, search->suffix) &&
        (search->found == NULL || strlen(path) < strlen(search->found))) {
        g_free(search->found);
        search->found = g_strdup(path);
    }
}

char *cgroupfs_find_unit(const char *unit, GError **error)
{
    bool has_type = g_regex_match_simple("\\.(service|scope|slice)$", unit, G_REGEX_RAW, 0);
    g_autofree char *suffix = g_strconcat("/", unit, has_type ? "" : ".service", NULL);
    UnitSearch search = {.suffix = suffix};

    cgroupfs_walk(match_unit, &search);
    g_autofree char *path = search.found;
    if (path == NULL) {
        error_set(error, ERROR_FAILED,
                  "the unit %s has no cgroup here\nhint: see whether it runs: systemctl status %s",
                  suffix + 1, unit);
        return NULL;
    }
    return cgroupfs_find(path, error);
}
