// The text that an object keeps of itself, in `object->document`: JSON with aliases expanded,
// without `status` and the API server's metadata. Line breaks are its only white space, and put
// each value of `spec` on the line that it had in its file, counting from `object->line`.
#pragma once

#include "model/object.h"
#include "policy/tree.h"

char *document_write(const struct object *object, const struct node *document);
