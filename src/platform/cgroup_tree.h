// The cgroup v2 hierarchy. A cgroup's path starts with a slash, but the root's is "".
// Each string that is returned belongs to the caller.
#pragma once

#include "base/vec.h"

// Where the hierarchy is mounted, or NULL.
const char *cgroup_mount(void);

// 0 if there is no such cgroup.
uint64_t cgroup_id(const char *mount, const char *path);
// Their names, sorted.
string_list cgroup_children(const char *mount, const char *path);
bool cgroup_has_processes(const char *mount, const char *path);
// With its ancestors. A failure shows in `cgroup_id`.
void cgroup_make(const char *mount, const char *path);
// The kernel refuses if it is in use.
void cgroup_remove(const char *mount, const char *path);

// These two walk the hierarchy, and return NULL if they find nothing.
char *cgroup_of_container(const char *mount, const char *container_id);
char *cgroup_of_this_process(const char *mount);

// NULL for a relative path, or one with "." or "..".
char *cgroup_clean_path(const char *text);
// systemd puts "a-b.slice" at "/a.slice/a-b.slice". NULL if it is no slice's name.
char *cgroup_path_of_slice(const char *slice);
char *cgroup_parent_path(const char *path);
// A cgroup is within itself, too.
bool cgroup_is_within(const char *path, const char *ancestor);
// Whether an engine would give a container's cgroup this name. A NULL id stands for any.
bool cgroup_is_named_for(const char *name, const char *container_id);
