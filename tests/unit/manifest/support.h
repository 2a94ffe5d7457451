#pragma once

#include "manifest/manifests.h"
#include "unit/base/unit.h"

#define AUTO_MANIFESTS AUTO(manifests_free) struct manifests

// The text is read as the file "m.yaml".
static inline int read_manifests(struct manifests *manifests, const char *text, struct error *error)
{
    struct source_file file = {"m.yaml", (char *)text, strlen(text)};
    return manifests_read(manifests, &(source_list){&file, 1, 1}, NULL, error);
}

static inline struct manifests must_read(const char *text)
{
    struct manifests manifests;
    struct error error;
    assert_ok(read_manifests(&manifests, text, &error), &error);
    return manifests;
}

static inline struct manifests must_load(const char *path)
{
    AUTO(sources_free) source_list sources = {0};
    struct manifests manifests;
    struct error error;
    assert_ok(sources_load(&sources, path, &error), &error);
    assert_ok(manifests_read(&manifests, &sources, NULL, &error), &error);
    return manifests;
}

static inline void assert_refused(const char *text, const char *message)
{
    AUTO_MANIFESTS manifests = {0};
    struct error error = {"accepted"};
    int err = read_manifests(&manifests, text, &error);
    assert_holds(error.text, message);
    assert_true(err < 0);
}

static inline const struct workload *workload_named(const struct manifests *manifests,
                                                    const char *name)
{
    VEC_EACH(workload, manifests->world.inventory->workloads)
        if (text_equal((*workload)->name, name))
            return *workload;
    fail_msg("there is no workload %s", name);
    abort();
}

// "(none)" if it has no such label.
static inline const char *label_of(const struct workload *workload, const char *key)
{
    return labels_get(&workload->labels, key) ?: "(none)";
}
