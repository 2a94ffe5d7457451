// Puts what the kernel counted into words.
#pragma once

#include "bastion/maps.h"
#include "model/inventory.h"
#include "observe/refusals.h"

// Holds the strings that a described refusal points to.
struct refusal_text {
    char *from, *to, *protocol;
};

struct refusal refusal_describe(const struct inventory *inventory, const struct refusal_key *key,
                                const struct refusal_count *count, struct refusal_text *text);
void refusal_text_free(struct refusal_text *text);
