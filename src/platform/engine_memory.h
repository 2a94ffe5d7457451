// What must be known of the engine before it answers, as after a power cut. It is kept in a file.
#pragma once

#include "base/ip.h"

#define ENGINE_MEMORY_FILE "engine.json"

struct engine_memory {
    string_list bridges;     // those whose names do not give them away; sorted
    cidr_list inner_subnets; // sorted
    char *cgroup_parent;     // from the hierarchy's root, or NULL
    bool holds_only_containers;
};

struct memory_file {
    char *path;
    char *text; // what it holds, or would if it could be written
    bool is_newer;
};

// A file that is absent, broken or of a newer format gives an empty memory.
struct engine_memory memory_file_open(struct memory_file *file, const char *state_dir);
// Writes only a change. A failure is logged, and costs no more than the head start.
void memory_file_save(struct memory_file *file, const struct engine_memory *memory);
void memory_file_remove(struct memory_file *file);
void memory_file_close(struct memory_file *file);

void engine_memory_free(struct engine_memory *memory);
