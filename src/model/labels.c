#include "model/labels.h"

#include "base/text.h"

// The index of `key`, or of the place where it belongs.
static uint32_t position(const label_set *labels, const char *key, bool *found)
{
    uint32_t low = 0, high = labels->count;
    *found = false;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order = strcmp(labels->items[middle].key, key);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *labels_get(const label_set *labels, const char *key)
{
    bool found = false;
    uint32_t at = position(labels, key, &found);
    return found ? labels->items[at].value : NULL;
}

void labels_set(label_set *labels, const char *key, const char *value)
{
    char *copy = xstrdup(value);
    bool found = false;
    uint32_t at = position(labels, key, &found);
    if (found) {
        free(labels->items[at].value);
        labels->items[at].value = copy;
        return;
    }
    VEC_PUSH(*labels, (struct label){0});
    memmove(&labels->items[at + 1], &labels->items[at],
            (labels->count - at - 1) * sizeof(struct label));
    labels->items[at] = (struct label){.key = xstrdup(key), .value = copy};
}

void labels_set_all(label_set *labels, const label_set *from)
{
    VEC_EACH(label, *from)
        labels_set(labels, label->key, label->value);
}

void labels_remove(label_set *labels, const char *key)
{
    bool found = false;
    uint32_t at = position(labels, key, &found);
    if (!found)
        return;
    free(labels->items[at].key);
    free(labels->items[at].value);
    labels->count--;
    memmove(&labels->items[at], &labels->items[at + 1],
            (labels->count - at) * sizeof(struct label));
}

void labels_free(label_set *labels)
{
    VEC_EACH(label, *labels) {
        free(label->key);
        free(label->value);
    }
    VEC_FREE(*labels);
}

static bool is_listed(const string_list *values, const char *value)
{
    VEC_EACH(listed, *values)
        if (text_equal(*listed, value))
            return true;
    return false;
}

static bool requirement_holds(const struct requirement *requirement, const label_set *labels)
{
    const char *value = labels_get(labels, requirement->key);
    switch (requirement->test) {
    case LABEL_IN:
        return value && is_listed(&requirement->values, value);
    case LABEL_NOT_IN:
        return !value || !is_listed(&requirement->values, value);
    case LABEL_EXISTS:
        return value;
    case LABEL_DOES_NOT_EXIST:
        return !value;
    }
    return false;
}

bool selector_matches(const selector *requirements, const label_set *labels)
{
    VEC_EACH(requirement, *requirements)
        if (!requirement_holds(requirement, labels))
            return false;
    return true;
}

void selector_free(selector *requirements)
{
    VEC_EACH(requirement, *requirements) {
        free(requirement->key);
        string_list_free(&requirement->values);
    }
    VEC_FREE(*requirements);
}
