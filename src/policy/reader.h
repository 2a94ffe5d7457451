// Reads policy files, as kubectl takes them, into objects.
#pragma once

#include <cjson/cJSON.h>

#include "base/error.h"
#include "model/object.h"

#define DEFAULT_NAMESPACE "default"

struct source_file {
    char *name; // for messages
    char *text; // may hold NULs, as UTF-16 does
    size_t size;
    bool is_from_folder; // found there, and not named by the user
};

typedef VEC(struct source_file) source_list;

struct reading {
    object_list objects;
    unsigned skipped; // documents of kinds that are not Bastion's business
};

// Appends a file, the policy files below a folder in sorted order, or standard input for "-".
int sources_load(source_list *sources, const char *path, struct error *error);
void sources_free(source_list *sources);

// Reads all of the files or none. `namespace` is the one that the user asked for, or NULL: it is
// given to objects that name none, and an object that names another is an error.
int policy_read(const source_list *sources, const char *namespace, struct reading *reading,
                struct error *error);

// Reads `object->document` back, given the object's file and line.
int policy_restore(const char *document, const char *file, unsigned line, struct object **object,
                   struct error *error);
// Whether they say the same, wherever they were written.
bool policy_same_content(const struct object *a, const struct object *b);

// The object as `get` shows it. The caller deletes it.
cJSON *policy_object_json(const struct object *object);
// The same as one line of JSON, in a tenth of the memory. The caller frees it.
char *policy_object_text(const struct object *object);
// Takes kubectl's spellings too: any case, the plural, a short name, a group suffix.
bool policy_kind_from_name(const char *name, enum object_kind *kind);
bool policy_kind_is_namespaced(enum object_kind kind);
