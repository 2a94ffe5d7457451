// Compose's `.env`: lines of NAME=VALUE.
#pragma once

#include "manifest/variables.h"

int env_file_parse(struct variables *variables, const struct origin *origin, const char *text);
// Does nothing if the folder has none.
int env_file_load(struct variables *variables, const char *folder, struct error *error);
