#include "support.h"

#include "policy/reader.h"

static void sum_up(const object_list *objects, char *summary, size_t size)
{
    summary[0] = '\0';
    VEC_EACH(object, *objects) {
        size_t used = strlen(summary);
        snprintf(summary + used, size - used, "%s=%s ", (*object)->name,
                 (*object)->policy.subject.pods.items[0].values.items[0]);
    }
}

static int enforce(void *context, const object_list *objects, struct error *error)
{
    struct rig *rig = context;
    if (rig->refuse) {
        error_set(error, "the kernel refuses");
        return -E2BIG;
    }
    if (rig->while_enforcing)
        rig->while_enforcing();
    sum_up(objects, rig->enforced, sizeof(rig->enforced));
    return 0;
}

void rig_close(struct rig *rig)
{
    store_free(MOVE(rig->store));
}

int rig_try_open(struct rig *rig)
{
    rig_close(rig);
    return store_open(&rig->store, "policies", "var/state", (struct store_enforcer){rig, enforce},
                      &rig->error);
}

void rig_open(struct rig *rig)
{
    assert_ok(rig_try_open(rig), &rig->error);
    sum_up(store_objects(rig->store), rig->enforced, sizeof(rig->enforced));
}

int rig_apply(struct rig *rig, const char *text, bool dry_run)
{
    struct source_file file = {"given.yaml", (char *)text, strlen(text)};
    struct reading reading = {0};
    assert_ok(policy_read(&(source_list){&file, 1, 1}, NULL, &reading, &rig->error), &rig->error);
    require(reading.objects.count <= ARRAY_SIZE(rig->changes));
    int err = store_apply(rig->store, &reading.objects, dry_run, rig->changes, &rig->error);
    object_list_free(&reading.objects);
    return err;
}

int rig_delete(struct rig *rig, const char *name)
{
    struct object_name doomed = {.kind = KIND_NETWORK_POLICY, .name = name};
    return store_delete(rig->store, &doomed, 1, &rig->error);
}

int rig_reload(struct rig *rig)
{
    return store_reload(rig->store, &rig->error);
}

void assert_in_force(const struct rig *rig, const char *summary)
{
    char stored[sizeof(rig->enforced)];
    sum_up(store_objects(rig->store), stored, sizeof(stored));
    assert_string_equal(stored, summary);
    assert_string_equal(rig->enforced, summary);
}

void assert_problem(const struct rig *rig, const char *part)
{
    AUTO(string_list_free) string_list problems = {0};
    store_problems(rig->store, &problems);
    require(problems.count == (part != NULL));
    if (part)
        assert_holds(problems.items[0], part);
}
