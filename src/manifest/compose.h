// Compose files. They are read once all are known, since a later one may override an earlier one.
#pragma once

#include "manifest/roster.h"

struct compose_file {
    struct origin origin;
    struct node root;
    char *folder;
    unsigned rank;   // in the order of merging
    bool is_unasked; // found in a folder, where Compose would pass it over
};

struct compose_files {
    VEC(struct compose_file) all;
    struct tree tree; // holds their nodes
};

bool is_compose_file(const struct node *document);
int compose_files_add(struct compose_files *files, const struct origin *origin,
                      const struct node *document, bool is_from_folder);
void compose_files_free(struct compose_files *files);

// Adds the containers that Compose would make.
int compose_read(struct roster *roster, struct compose_files *files);
