// The administrator's folder: for each file, the objects of its last good version.
#pragma once

#include "model/object.h"

struct policy_file {
    char *path;
    object_list objects; // sorted; no two files hold the same name
    char *problem;       // NULL unless the file is broken now
    bool unknown;        // it has been broken since before the daemon first saw it
};

typedef VEC(struct policy_file) file_list;

// `earlier` is the previous result, or the stored one if the daemon is `starting`.
void folder_read(const char *path, const file_list *earlier, bool starting, file_list *files);
// Problems aside.
bool folder_equal(const file_list *a, const file_list *b);
void folder_free(file_list *files);
