#include "store/state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "policy/reader.h"
#include "store/catalog.h"

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

static int fail_damaged(struct error *error, const char *path)
{
    return fail(error, -EBADMSG, "%s is damaged", path);
}

// Leaves `root` NULL if there is no such file.
static int load(const char *path, cJSON **root, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return errno == ENOENT ? 0 : fail_errno(error, "cannot read %s", path);
    AUTO_FREE char *text = xcalloc(status.st_size + 1, 1);
    if (read(fd, text, status.st_size) < 0)
        return fail_errno(error, "cannot read %s", path);
    *root = cJSON_Parse(text);

    const cJSON *format = cJSON_GetObjectItem(*root, "format");
    if (!cJSON_IsNumber(format) || format->valueint < 1)
        return fail_damaged(error, path);
    if (format->valueint > STATE_FORMAT)
        return fail(
            error, STATE_TOO_NEW,
            "%s is from a newer version of Bastion: it has format %d, and this one reads %d", path,
            format->valueint, STATE_FORMAT);
    return 0;
}

static const char *string_member(const cJSON *record, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(record, name));
}

static int restore_objects(const char *path, const cJSON *holder, object_list *objects,
                           struct error *error)
{
    const cJSON *records = cJSON_GetObjectItem(holder, "objects"), *record = NULL;
    if (!cJSON_IsArray(records))
        return fail_damaged(error, path);
    cJSON_ArrayForEach(record, records) {
        const char *file = string_member(record, "file");
        const char *document = string_member(record, "document");
        const cJSON *line = cJSON_GetObjectItem(record, "line");
        if (!file || !document || !cJSON_IsNumber(line) || line->valueint < 1)
            return fail_damaged(error, path);
        struct object *object = NULL;
        if (policy_restore(document, file, line->valueint, &object, error))
            return fail(error, -EBADMSG, "%s holds what cannot be enforced: %s", path, error->text);
        VEC_PUSH(*objects, object);
    }
    catalog_sort(objects);
    return 0;
}

int state_load_applied(const char *path, object_list *objects, struct error *error)
{
    AUTO(delete_json) cJSON *root = NULL;
    int err = load(path, &root, error);
    return err || !root ? err : restore_objects(path, root, objects, error);
}

int state_load_files(const char *path, file_list *files, struct error *error)
{
    AUTO(delete_json) cJSON *root = NULL;
    int err = load(path, &root, error);
    if (err || !root)
        return err;
    const cJSON *records = cJSON_GetObjectItem(root, "files"), *record = NULL;
    if (!cJSON_IsArray(records))
        return fail_damaged(error, path);
    cJSON_ArrayForEach(record, records) {
        const char *file_path = string_member(record, "path");
        if (!file_path)
            return fail_damaged(error, path);
        struct policy_file file = {.path = xstrdup(file_path),
                                   .unknown = cJSON_IsTrue(cJSON_GetObjectItem(record, "unknown"))};
        err = restore_objects(path, record, &file.objects, error);
        VEC_PUSH(*files, file);
        if (err)
            return err;
    }
    return 0;
}

static bool restore_mark(const cJSON *record, mark_list *marks)
{
    const char *namespace = string_member(record, "namespace");
    const char *name = string_member(record, "name");
    const cJSON *quarantined = cJSON_GetObjectItem(record, "quarantined");
    const cJSON *labels = cJSON_GetObjectItem(record, "labels"), *label = NULL;
    if (!namespace || !name || !cJSON_IsBool(quarantined) || !cJSON_IsObject(labels))
        return false;
    struct mark mark = {xstrdup(namespace), xstrdup(name),
                        .quarantined = cJSON_IsTrue(quarantined)};
    cJSON_ArrayForEach(label, labels) {
        struct error error;
        if (!cJSON_IsString(label) || mark_check_label(label->string, label->valuestring, &error))
            break;
        labels_set(&mark.labels, label->string, label->valuestring);
    }
    VEC_PUSH(*marks, mark);
    return !label;
}

int state_load_marks(const char *path, mark_list *marks, uint32_t *serial, struct error *error)
{
    AUTO(delete_json) cJSON *root = NULL;
    int err = load(path, &root, error);
    if (err || !root)
        return err;
    const cJSON *number = cJSON_GetObjectItem(root, "serial");
    const cJSON *records = cJSON_GetObjectItem(root, "marks"), *record = NULL;
    if (!cJSON_IsNumber(number) || number->valueint < 0 || !cJSON_IsArray(records))
        return fail_damaged(error, path);
    *serial = number->valueint;
    cJSON_ArrayForEach(record, records)
        if (!restore_mark(record, marks))
            return fail_damaged(error, path);
    return mark_list_sort(marks) ? 0 : fail_damaged(error, path);
}

// An allocation that failed unnoticed would leave a policy out, so each one is checked.
static cJSON *add(cJSON *object, const char *name, cJSON *member)
{
    cJSON_AddItemToObjectCS(object, name, must_allocate(member));
    return member;
}

static cJSON *add_record(cJSON *records)
{
    cJSON *record = must_allocate(cJSON_CreateObject());
    cJSON_AddItemToArray(records, record);
    return record;
}

static cJSON *new_root(void)
{
    cJSON *root = must_allocate(cJSON_CreateObject());
    add(root, "format", cJSON_CreateNumber(STATE_FORMAT));
    return root;
}

static void add_objects(cJSON *holder, const object_list *objects)
{
    cJSON *records = add(holder, "objects", cJSON_CreateArray());
    VEC_EACH(object, *objects) {
        cJSON *record = add_record(records);
        add(record, "file", cJSON_CreateStringReference((*object)->file));
        add(record, "line", cJSON_CreateNumber((*object)->line));
        add(record, "document", cJSON_CreateStringReference((*object)->document));
    }
}

char *state_print_applied(const object_list *objects)
{
    AUTO(delete_json) cJSON *root = new_root();
    add_objects(root, objects);
    return must_allocate(cJSON_PrintUnformatted(root));
}

char *state_print_files(const file_list *files)
{
    AUTO(delete_json) cJSON *root = new_root();
    cJSON *records = add(root, "files", cJSON_CreateArray());
    VEC_EACH(file, *files) {
        cJSON *record = add_record(records);
        add(record, "path", cJSON_CreateStringReference(file->path));
        add(record, "unknown", cJSON_CreateBool(file->unknown));
        add_objects(record, &file->objects);
    }
    return must_allocate(cJSON_PrintUnformatted(root));
}

char *state_print_marks(const mark_list *marks, uint32_t serial)
{
    AUTO(delete_json) cJSON *root = new_root();
    add(root, "serial", cJSON_CreateNumber(serial));
    cJSON *records = add(root, "marks", cJSON_CreateArray());
    VEC_EACH(mark, *marks) {
        cJSON *record = add_record(records);
        add(record, "namespace", cJSON_CreateStringReference(mark->namespace));
        add(record, "name", cJSON_CreateStringReference(mark->name));
        add(record, "quarantined", cJSON_CreateBool(mark->quarantined));
        cJSON *labels = add(record, "labels", cJSON_CreateObject());
        VEC_EACH(label, mark->labels)
            add(labels, label->key, cJSON_CreateStringReference(label->value));
    }
    return must_allocate(cJSON_PrintUnformatted(root));
}
