#include "collect/process/cgroups.h"

#include "base/files.h"
#include "collect/target/cgroupfs.h"

enum {
    CGROUPS_SLACK = 4096,
    ANCESTORS_MAX = 8,
};

// The hierarchies that may give a process's cgroup, the most informative first.
static const char *const controllers[] = {"", "name=systemd", "perf_event", "cpu", "pids"};

struct Cgroups {
    char *namespace_roots[G_N_ELEMENTS(controllers)]; // see cgroupfs_namespace_root()
    bool has_host_paths;
    GHashTable *paths; // by id
    guint size_limit;
    uint32_t walked_window;
};

Cgroups *cgroups_new(void)
{
    Cgroups *cgroups = g_new0(Cgroups, 1);

    cgroups->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    cgroups->size_limit = CGROUPS_SLACK;
    cgroups->has_host_paths = cgroupfs_has_host_paths();
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        cgroups->namespace_roots[i] = cgroupfs_namespace_root(controllers[i]);
    }
    return cgroups;
}

void cgroups_free(Cgroups *cgroups)
{
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        g_free(cgroups->namespace_roots[i]);
    }
    g_hash_table_unref(cgroups->paths);
    g_free(cgroups);
}

static void remember(void *context, const char *path, uint64_t id)
{
    Cgroups *cgroups = context;

    g_hash_table_insert(cgroups->paths, GSIZE_TO_POINTER(id), g_strdup(path));
}

void cgroups_add(Cgroups *cgroups, uint64_t id, const char *path)
{
    // The record has the host's path, which would not agree with a container's own paths.
    if (path != NULL && !cgroups->has_host_paths) {
        return;
    }
    // The kernel does not report the removal of a cgroup, so now and then start again from those
    // that exist.
    if (g_hash_table_size(cgroups->paths) > cgroups->size_limit) {
        g_hash_table_remove_all(cgroups->paths);
        cgroupfs_walk(remember, cgroups);
        cgroups->size_limit = g_hash_table_size(cgroups->paths) + CGROUPS_SLACK;
    }
    remember(cgroups, path, id);
}

// The path in one hierarchy, from the lines of /proc/PID/cgroup; or NULL.
static char *path_in(char **lines, const char *controller, const char *root)
{
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // number, controllers, path
        if (g_strv_length(fields) < 3) {
            continue;
        }
        fields[1][strcspn(fields[1], ",")] = '\0';
        if (strcmp(fields[1], controller) == 0) {
            return root != NULL ? g_canonicalize_filename(fields[2] + 1, root)
                                : g_strdup(fields[2]);
        }
    }
    return NULL;
}

char *cgroups_choose_path(const Cgroups *cgroups, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        g_autofree char *path =
            path_in(lines, controllers[i], cgroups != NULL ? cgroups->namespace_roots[i] : NULL);
        if (path != NULL && strcmp(path, "/") != 0) {
            bool is_outside = strcmp(path, "/..") == 0 || g_str_has_prefix(path, "/../");
            return is_outside ? NULL : g_steal_pointer(&path);
        }
    }
    return g_strdup("/");
}

static const char *read_path(const Cgroups *cgroups, Process *process)
{
    g_autofree char *text = file_read("/proc/%u/cgroup", process->pid);

    if (text != NULL) {
        g_autofree char *path = cgroups_choose_path(cgroups, text);
        // On v1 a process that is exiting shows in the root, wherever it was.
        if (process->cgroup == NULL || g_strcmp0(path, "/") != 0) {
            g_free(process->cgroup);
            process->cgroup = g_steal_pointer(&path);
        }
    }
    return process->cgroup;
}

static const char *ask_proc(const Cgroups *cgroups, const Processes *processes, Process *process)
{
    const char *path = read_path(cgroups, process);

    // A child stays in its parent's cgroup, unless the parent is init.
    for (int i = 0; path == NULL && i < ANCESTORS_MAX && process->parent_pid > 1; i++) {
        process = processes_parent(processes, process);
        if (process == NULL) {
            break;
        }
        path = read_path(cgroups, process);
    }
    return path;
}

const char *cgroups_path(Cgroups *cgroups, uint64_t id, const Processes *processes,
                         Process *process, uint32_t window)
{
    if (id != 0 && cgroups->walked_window != window &&
        !g_hash_table_contains(cgroups->paths, GSIZE_TO_POINTER(id))) {
        cgroups->walked_window = window;
        cgroupfs_walk(remember, cgroups);
        if (!g_hash_table_contains(cgroups->paths, GSIZE_TO_POINTER(id))) {
            cgroups_add(cgroups, id, NULL); // it is not visible here, so do not search again
        }
    }
    const char *path = g_hash_table_lookup(cgroups->paths, GSIZE_TO_POINTER(id));
    if (path != NULL && strcmp(path, "/") != 0) {
        return path;
    }
    const char *by_proc = ask_proc(cgroups, processes, process);
    return by_proc != NULL ? by_proc : path;
}
