#include "datapath/pins.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/dirname.h"
#include "base/mem.h"
#include "base/text.h"
#include "bastion/maps.h"

#define BPF_MOUNT "/sys/fs/bpf"

// Old and new programs run side by side during an upgrade, and share all but the folder whose
// format has changed.
static const struct folder {
    const char *name;
    unsigned format; // 0 if it has none
    const char *maps;
} folders[] = {
    {"lasting", 0,
     " settings slots calls sockets xdp_ports fragments fragment_routes tickets awaited_replies "},
    {"flows", FLOWS_FORMAT, " flows spare_flows flow_clock flow_accounts "},
    {"rules", RULES_FORMAT,
     " host_addresses links claims cgroups older_sockets peer_rules block_rules port_rules "
     "published_ports names "
     "tallies tally_budgets lost_tally doorbell "},
    {PINS_OF_CGROUPS, 0, ""},
};

#define EACH_FOLDER(folder)                                                                        \
    for (const struct folder *folder = folders; folder < folders + ARRAY_SIZE(folders); folder++)

static char *folder_path(const char *pin_dir, const struct folder *folder)
{
    return folder->format ? xasprintf("%s/%s-%u", pin_dir, folder->name, folder->format)
                          : xasprintf("%s/%s", pin_dir, folder->name);
}

char *pins_path(const char *pin_dir, const char *map)
{
    AUTO_FREE char *word = xasprintf(" %s ", map);
    EACH_FOLDER(folder)
        if (strstr(folder->maps, word)) {
            AUTO_FREE char *path = folder_path(pin_dir, folder);
            return xasprintf("%s/%s", path, map);
        }
    return NULL;
}

glob_t pins_list(const char *pin_dir, const char *pattern)
{
    // The folder's own name is no pattern.
    AUTO_FREE char *escaped = xcalloc(2 * strlen(pin_dir) + 1, 1);
    for (char *to = escaped; *pin_dir; *to++ = *pin_dir++)
        if (strchr("*?[\\", *pin_dir))
            *to++ = '\\';
    AUTO_FREE char *whole = xasprintf("%s/%s", escaped, pattern);
    glob_t found = {0};
    glob(whole, 0, NULL, &found);
    return found;
}

static glob_t list_formats(const char *pin_dir, const struct folder *folder)
{
    AUTO_FREE char *pattern = xasprintf(folder->format ? "%s-[0-9]*" : "%s", folder->name);
    return pins_list(pin_dir, pattern);
}

static unsigned long format_of(const char *path, const struct folder *folder)
{
    return folder->format ? strtoul(strrchr(path, '-') + 1, NULL, 10) : 0;
}

static bool is_on_bpffs(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == BPF_FS_MAGIC;
}

static int make_folder(const char *path, struct error *error)
{
    return mkdir(path, 0700) && errno != EEXIST ? fail_errno(error, "can't make %s", path) : 0;
}

static int refuse_newer(const char *pin_dir, struct error *error)
{
    EACH_FOLDER(folder) {
        AUTO(globfree) glob_t found = list_formats(pin_dir, folder);
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (format_of(found.gl_pathv[i], folder) > folder->format)
                return fail(error, -EPROTO,
                            "%s is from a newer Bastion; run that one, or its --cleanup first",
                            found.gl_pathv[i]);
    }
    return 0;
}

int pins_lock(const char *pin_dir, struct error *error)
{
    if (!is_on_bpffs(pin_dir))
        return fail(error, -ENOENT, "%s is not on a BPF file system", pin_dir);
    AUTO_CLOSE int lock = open(pin_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail_errno(error, "can't open %s", pin_dir);
    if (flock(lock, LOCK_EX | LOCK_NB))
        return fail(error, -EBUSY, "another bastiond is already running, with %s", pin_dir);
    return MOVE_FD(lock);
}

int pins_open(const char *pin_dir, struct error *error)
{
    if (text_after(pin_dir, BPF_MOUNT "/") && !is_on_bpffs(BPF_MOUNT) &&
        mount("bpf", BPF_MOUNT, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"))
        return fail_errno(error, "can't mount the BPF file system on " BPF_MOUNT);
    AUTO_FREE char *copy = xstrdup(pin_dir);
    if (!is_on_bpffs(pin_dir) && !is_on_bpffs(dirname(copy)))
        return fail(error, -EINVAL, "%s is not in a folder on a BPF file system", pin_dir);
    int code = make_folder(pin_dir, error);
    AUTO_CLOSE int lock = code ? code : pins_lock(pin_dir, error);
    code = lock < 0 ? lock : refuse_newer(pin_dir, error);
    EACH_FOLDER(folder) {
        AUTO_FREE char *path = folder_path(pin_dir, folder);
        code = code ? code : make_folder(path, error);
    }
    return code ? code : MOVE_FD(lock);
}

int pins_open_flows(const char *pin_dir, bool any)
{
    AUTO(globfree) glob_t found = pins_list(pin_dir, "flows-[0-9]*/flows");
    AUTO_FREE char *own = pins_path(pin_dir, "flows");
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (any || !text_equal(found.gl_pathv[i], own))
            return bpf_obj_get(found.gl_pathv[i]);
    return -ENOENT;
}

static int remove_pin(const char *path, UNUSED const struct stat *status, UNUSED int type,
                      UNUSED struct FTW *position)
{
    return remove(path);
}

static int remove_folders(const char *pin_dir, bool only_older, struct error *error)
{
    EACH_FOLDER(folder) {
        AUTO(globfree) glob_t found = list_formats(pin_dir, folder);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *path = found.gl_pathv[i];
            if ((!only_older || format_of(path, folder) < folder->format) &&
                nftw(path, remove_pin, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT))
                return fail_errno(error, "can't remove %s", path);
        }
    }
    return 0;
}

void pins_remove_older(const char *pin_dir)
{
    struct error ignored;
    remove_folders(pin_dir, true, &ignored);
}

int pins_remove_all(const char *pin_dir, struct error *error)
{
    if (!is_on_bpffs(pin_dir))
        return 0;
    int code = remove_folders(pin_dir, false, error);
    // It stays if it is a mount point, or holds something of someone else's.
    rmdir(pin_dir);
    return code;
}
