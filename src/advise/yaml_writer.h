// Writes block YAML, in ASCII, that reads back as it was meant whatever its strings hold.
#pragma once

#include <cjson/cJSON.h>

#include "base/buffer.h"

// A mapping's member of this name is a comment on the line of the member that follows it.
// No label that Kubernetes takes can have that key.
#define YAML_COMMENT "#"

// `mapping` holds mappings, lists, strings, whole numbers and booleans, but no list of lists.
void yaml_add_mapping(struct buffer *out, const cJSON *mapping);
// A whole line. Nothing in the text can end it.
void yaml_add_comment(struct buffer *out, const char *text);
