#include "tests/support/scratch.h"

#include <ftw.h>
#include <stdio.h>

Scratch *scratch_new(void)
{
    return g_dir_make_tmp("pfleet-test-XXXXXX", NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

void scratch_free(Scratch *scratch)
{
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(scratch);
}

void scratch_write(const Scratch *scratch, const char *path, const char *text)
{
    g_autofree char *whole = g_build_filename(scratch, path, NULL);
    g_autofree char *directory = g_path_get_dirname(whole);

    g_mkdir_with_parents(directory, 0700);
    g_assert_true(g_file_set_contents_full(whole, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}
