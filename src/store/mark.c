#include "store/mark.h"

#include "base/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

void mark_free(struct mark *mark)
{
    free(MOVE(mark->namespace));
    free(MOVE(mark->name));
    labels_free(&mark->labels);
}

void mark_list_free(mark_list *marks)
{
    VEC_EACH(mark, *marks)
        mark_free(mark);
    VEC_FREE(*marks);
}

static int by_name(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return strcmp(a->namespace, b->namespace) ?: strcmp(a->name, b->name);
}

bool mark_list_sort(mark_list *marks)
{
    VEC_SORT(*marks, by_name);
    for (uint32_t i = 1; i < marks->count; i++)
        if (!by_name(&marks->items[i - 1], &marks->items[i]))
            return false;
    return true;
}

struct mark *mark_find(const mark_list *marks, const char *namespace, const char *name)
{
    const struct mark wanted = {(char *)namespace, (char *)name};
    return name && marks->count
               ? bsearch(&wanted, marks->items, marks->count, sizeof(wanted), by_name)
               : NULL;
}

struct mark mark_copy_of(const mark_list *marks, const char *namespace, const char *name)
{
    const struct mark *found = mark_find(marks, namespace, name);
    struct mark copy = {xstrdup(namespace), xstrdup(name),
                        .quarantined = found && found->quarantined};
    if (found)
        labels_set_all(&copy.labels, &found->labels);
    return copy;
}

void mark_swap(mark_list *marks, struct mark *mark)
{
    struct mark earlier = mark_copy_of(marks, mark->namespace, mark->name);
    struct mark *found = mark_find(marks, mark->namespace, mark->name);
    if (found) {
        mark_free(found);
        VEC_REMOVE(*marks, found - marks->items);
    }
    if (mark->quarantined || mark->labels.count)
        VEC_PUSH(*marks, *mark);
    else
        mark_free(mark);
    mark_list_sort(marks);
    *mark = earlier;
}

static bool is_key(const char *key)
{
    size_t size = strlen(key);
    return size && size <= MARK_MAX_KEY_SIZE && strspn(key, ALPHANUMERIC "._-/") == size &&
           strchr(ALPHANUMERIC, key[0]) && strchr(ALPHANUMERIC, key[size - 1]);
}

// The platform has read these before any mark applies, so a change would be only half heeded.
static const char *reserved_for(const char *key)
{
    if (text_equal(key, "bastion.name"))
        return "name";
    if (text_equal(key, "bastion.namespace") || text_equal(key, "com.docker.compose.project"))
        return "namespace";
    if (text_equal(key, "com.docker.compose.service") ||
        text_equal(key, "com.docker.swarm.service.name"))
        return "service";
    return text_after(key, "bastion.port.") ? "named ports" : NULL;
}

int mark_check_label(const char *key, const char *value, struct error *error)
{
    if (!is_key(key))
        return fail(error, -EINVAL,
                    "'%.300s' is not a label's key: that is up to %d letters, digits and . _ - /, "
                    "with a letter or digit at each end",
                    key, MARK_MAX_KEY_SIZE);
    const char *use = reserved_for(key);
    if (use)
        return fail(error, -EPERM,
                    "%s gives a workload's %s, which only its container can set; create that anew",
                    key, use);
    AUTO_FREE char *printable = text_printable(value);
    if (strlen(value) > MARK_MAX_VALUE_SIZE || !text_equal(printable, value))
        return fail(error, -EINVAL, "the value of %s must be printable UTF-8, of up to %d bytes",
                    key, MARK_MAX_VALUE_SIZE);
    return 0;
}

bool mark_covers(const struct mark *mark, const struct workload *workload)
{
    return text_equal(mark->namespace, workload->namespace) &&
           (text_equal(mark->name, workload->name) ||
            (workload->service && text_equal(mark->name, workload->service)));
}

// Returns whether the workload is quarantined.
static bool gather(const mark_list *marks, const struct workload *workload, label_set *labels)
{
    const char *names[] = {workload->service, workload->name};
    bool quarantined = false;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const struct mark *mark = mark_find(marks, workload->namespace, names[i]);
        if (!mark)
            continue;
        labels_set_all(labels, &mark->labels);
        quarantined |= mark->quarantined;
    }
    return quarantined;
}

void marks_add_labels(const mark_list *marks, const struct workload *workload, label_set *labels)
{
    gather(marks, workload, labels);
}

void marks_apply(const mark_list *marks, struct inventory *inventory)
{
    VEC_EACH(workload, inventory->workloads)
        (*workload)->quarantined = gather(marks, *workload, &(*workload)->labels);
    VEC_EACH(workload, inventory->coming_capturers)
        (*workload)->quarantined = gather(marks, *workload, &(*workload)->labels);
}
