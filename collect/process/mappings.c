#include "collect/process/mappings.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/process/binaries.h"

// Interned paths are shared by every collector of the process, and a capture has one of its own. In
// GLib 2.74 one thread can intern a string while another is freeing it, so both are done under this
// lock.
static GMutex paths_mutex;

static char *intern_path(const char *path)
{
    g_mutex_lock(&paths_mutex);
    char *interned = g_ref_string_new_intern(path);
    g_mutex_unlock(&paths_mutex);
    return interned;
}

static void release_path(char *path)
{
    g_mutex_lock(&paths_mutex);
    g_ref_string_release(path);
    g_mutex_unlock(&paths_mutex);
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "[anon",     "[heap]",        "[stack",
                                           "/SYSV",  "/dev/zero", "/anon_hugepage"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i])) {
            return true;
        }
    }
    return path[0] == '\0';
}

Mapping *mapping_new(const MappingRecord *record, int64_t mapped_ns)
{
    static const char deleted[] = " (deleted)";
    Mapping *mapping = g_rc_box_new(Mapping);
    size_t cut = g_str_has_suffix(record->path, deleted) ? strlen(deleted) : 0;
    g_autofree char *path = g_strndup(record->path, strlen(record->path) - cut);

    *mapping = (Mapping){
        .start = record->start,
        .end = record->end,
        .offset = record->offset,
        .device = record->device,
        .inode = record->inode,
        .path = intern_path(path),
        .mapped_ns = mapped_ns,
        .is_anonymous = is_anonymous(path),
    };
    return mapping;
}

Mapping *mapping_ref(Mapping *mapping)
{
    return g_rc_box_acquire(mapping);
}

static void clear_mapping(void *pointer)
{
    Mapping *mapping = pointer;

    release_path(mapping->path);
    g_clear_pointer(&mapping->binary, binaries_release);
}

void mapping_unref(Mapping *mapping)
{
    g_rc_box_release_full(mapping, clear_mapping);
}

Mappings *mappings_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mapping_unref);
}

static void *share(const void *mapping, void *unused)
{
    return mapping_ref((Mapping *)mapping);
}

Mappings *mappings_copy(Mappings *mappings)
{
    return g_ptr_array_copy(mappings, share, NULL);
}

// "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH"; false unless it is executable.
static bool parse_line(char *line, MappingRecord *record)
{
    char *at = NULL;

    record->start = strtoull(line, &at, 16);
    record->end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof " rwxp" || at[3] != 'x') {
        return false;
    }
    record->offset = strtoull(at + strlen(" rwxp"), &at, 16);
    unsigned device_major = strtoul(at, &at, 16);
    record->device = makedev(device_major, strtoul(at + 1, &at, 16));
    record->inode = strtoull(at, &at, 10);
    at[strcspn(at, "\n")] = '\0';
    record->path = g_strchug(at);
    return true;
}

Mappings *mappings_read(uint32_t pid)
{
    g_autoptr(FILE) file = fopen(short_printf("/proc/%u/maps", pid).text, "re");
    g_autoptr(GPtrArray) mappings = mappings_new();
    int64_t now_ns = clock_wall_ns();
    g_autofree char *line = NULL;
    size_t room = 0;
    MappingRecord record;

    while (file != NULL && getline(&line, &room, file) > 0) {
        if (parse_line(line, &record)) {
            mappings_insert(mappings, mapping_new(&record, now_ns));
        }
    }
    return mappings->len > 0 ? g_steal_pointer(&mappings) : NULL;
}

// The index of the first mapping that ends after the address.
static guint first_after(const Mappings *mappings, uint64_t address)
{
    guint low = 0;

    for (guint high = mappings->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((const Mapping *)mappings->pdata[middle])->end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Mapping *part_of(const Mapping *whole, uint64_t start, uint64_t end)
{
    MappingRecord record = {start,         end,          whole->offset + (start - whole->start),
                            whole->device, whole->inode, whole->path};

    return mapping_new(&record, whole->mapped_ns);
}

void mappings_insert(Mappings *mappings, Mapping *mapping)
{
    guint at = first_after(mappings, mapping->start);

    while (at < mappings->len && ((Mapping *)mappings->pdata[at])->start < mapping->end) {
        Mapping *old = g_ptr_array_steal_index(mappings, at);
        if (old->start < mapping->start) {
            g_ptr_array_insert(mappings, (int)at++, part_of(old, old->start, mapping->start));
        }
        if (old->end > mapping->end) {
            g_ptr_array_insert(mappings, (int)at, part_of(old, mapping->end, old->end));
        }
        mapping_unref(old);
    }
    g_ptr_array_insert(mappings, (int)at, mapping);
}

Mapping *mappings_find(const Mappings *mappings, uint64_t address)
{
    guint at = first_after(mappings, address);
    Mapping *mapping = at < mappings->len ? mappings->pdata[at] : NULL;

    return mapping != NULL && mapping->start <= address ? mapping : NULL;
}
