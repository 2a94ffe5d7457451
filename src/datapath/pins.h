// The folders under --pin-dir, in which maps and cgroup hooks outlast the daemon.
#pragma once

#include <glob.h>

#include "base/error.h"

#define PINS_OF_CGROUPS "cgroups"

// Mounts the BPF file system if it is missing, and makes the folders. Refuses a newer format's.
// Returns a descriptor that locks them against another daemon, or a negative errno.
int pins_open(const char *pin_dir, struct error *error);
// The same lock, for folders of any format. -ENOENT if there are none.
int pins_lock(const char *pin_dir, struct error *error);

// Where this version pins a map. NULL for one that it does not.
char *pins_path(const char *pin_dir, const char *map);
// A flow table of an older format, or with `any` of whatever format is there; else -ENOENT.
int pins_open_flows(const char *pin_dir, bool any);

void pins_remove_older(const char *pin_dir);
int pins_remove_all(const char *pin_dir, struct error *error);

// The caller frees it with globfree.
glob_t pins_list(const char *pin_dir, const char *pattern);
