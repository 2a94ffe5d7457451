// Runs a test inside an empty folder of its own.
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "unit/base/unit.h"

static inline int enter_scratch(void **state)
{
    char *folder = xstrdup("/tmp/bastion-test-XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                               UNUSED struct FTW *position)
{
    return remove(path);
}

static inline int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static inline int leave_scratch(void **state)
{
    AUTO_FREE char *folder = *state;
    return remove_tree(folder);
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

// Makes the folders on the way, too.
static inline void write_file(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *folder = xstrndup(path, slash - path);
        assert_true(mkdir(folder, S_IRWXU) == 0 || errno == EEXIST);
    }
    FILE *file = fopen(path, "w");
    require(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}
