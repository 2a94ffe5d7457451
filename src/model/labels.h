// Labels, and Kubernetes' selectors over them.
#pragma once

#include "base/vec.h"

struct label {
    char *key, *value;
};

// Sorted by key.
typedef VEC(struct label) label_set;

enum label_test {
    LABEL_IN,
    LABEL_NOT_IN,
    LABEL_EXISTS,
    LABEL_DOES_NOT_EXIST,
};

struct requirement {
    char *key;
    enum label_test test;
    string_list values;
};

// All must hold, so an empty selector matches everything. `matchLabels` become LABEL_IN.
typedef VEC(struct requirement) selector;

const char *labels_get(const label_set *labels, const char *key);
// Copies both, and replaces an earlier value.
void labels_set(label_set *labels, const char *key, const char *value);
void labels_set_all(label_set *labels, const label_set *from);
void labels_remove(label_set *labels, const char *key);
void labels_free(label_set *labels);

bool selector_matches(const selector *requirements, const label_set *labels);
void selector_free(selector *requirements);
