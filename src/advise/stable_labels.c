#include "advise/stable_labels.h"

#include <ctype.h>

#include "base/text.h"

#define NAME_LABEL "bastion.name"
#define MAX_LABEL_LENGTH 63
#define MAX_PREFIX_LENGTH 253
#define LEAST_HASH_LENGTH 8
// Every pair of this many is tried.
#define MAX_CANDIDATES 16

// The best first. So many of them name a service, and so many that or an application.
#define SERVICE_KEY_COUNT 2
#define NAMING_KEY_COUNT 5
static const char *const known_keys[] = {
    "com.docker.compose.service",
    "com.docker.swarm.service.name",
    "app.kubernetes.io/name",
    "app",
    "k8s-app",
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "service",
    "name",
    "component",
    "role",
    "tier",
};

static bool is_alphanumeric(char byte)
{
    return byte > 0 && isalnum((unsigned char)byte);
}

static bool is_kubernetes_word(const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if (!is_alphanumeric(text[i]) && (i == 0 || i == length - 1 || !strchr("._-", text[i])))
            return false;
    return length && length <= MAX_LABEL_LENGTH;
}

static bool is_dns_name(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool is_inside = i && i + 1 < length && text[i - 1] != '.' && text[i + 1] != '.';
        if (is_alphanumeric(text[i]) ? isupper((unsigned char)text[i])
                                     : !is_inside || !strchr(".-", text[i]))
            return false;
    }
    return length && length <= MAX_PREFIX_LENGTH;
}

static bool suits_kubernetes(const struct label *label)
{
    const char *slash = strchr(label->key, '/');
    return (!slash || is_dns_name(label->key, slash - label->key)) &&
           is_kubernetes_word(slash ? slash + 1 : label->key) && is_kubernetes_word(label->value);
}

// Tools' bookkeeping, and what changes with each release or container.
static bool is_fleeting_key(const char *key)
{
    static const char *const prefixes[] = {
        "bastion.",   "com.docker.",         "desktop.docker.",
        "io.podman.", "org.opencontainers.", "org.label-schema."};
    static const char *const words[] = {
        "id",       "uid",    "uuid",  "hash",    "sha",  "digest", "commit", "build",   "version",
        "revision", "number", "index", "replica", "slot", "date",   "time",   "created", "ip"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (text_after(key, prefixes[i]))
            return true;
    for (const char *word = key; *word; word += strspn(word, "./_-")) {
        size_t length = strcspn(word, "./_-");
        for (size_t i = 0; i < ARRAY_SIZE(words); i++)
            if (strlen(words[i]) == length && strncasecmp(word, words[i], length) == 0)
                return true;
        word += length;
    }
    return false;
}

// A number, a version, a date, an address, or something with a hash in it.
static bool is_fleeting_value(const char *value)
{
    const char *number = value + (*value == 'v');
    if (!number[strspn(number, "0123456789._-")] && *number)
        return true;
    for (const char *at = value; *at; at++) {
        size_t length = strspn(at, "0123456789abcdefABCDEF");
        if (length >= LEAST_HASH_LENGTH && strcspn(at, "0123456789") < length)
            return true;
    }
    return false;
}

static bool has_label(const struct workload *workload, const struct label *label)
{
    const char *value = labels_get(&workload->labels, label->key);
    return value && text_equal(value, label->value);
}

// As all of its replicas have it, or NULL.
static const struct label *common_label(const struct actor *actor, const char *key)
{
    VEC_EACH(label, actor->replicas.items[0]->labels) {
        if (!text_equal(label->key, key))
            continue;
        VEC_EACH(replica, actor->replicas)
            if (!has_label(*replica, label))
                return NULL;
        return label;
    }
    return NULL;
}

static void add_candidate(label_refs *candidates, const struct actor *actor, const char *key)
{
    const struct label *label = common_label(actor, key);
    if (!label || candidates->count == MAX_CANDIDATES || !suits_kubernetes(label) ||
        is_fleeting_value(label->value))
        return;
    VEC_EACH(earlier, *candidates)
        if (*earlier == label)
            return;
    VEC_PUSH(*candidates, label);
}

static bool has_all(const struct actor *actor, const struct label *const *labels, uint32_t count)
{
    VEC_EACH(replica, actor->replicas) {
        uint32_t matched = 0;
        while (matched < count && has_label(*replica, labels[matched]))
            matched++;
        if (matched == count)
            return true;
    }
    return false;
}

struct search {
    const struct cast *cast;
    const struct actor *actor;
    const uint32_t *twins; // may be NULL
    label_refs chosen;
};

static bool is_rival(const struct search *search, const struct actor *other)
{
    const struct actor *actor = search->actor;
    if (search->twins && search->twins[other->index] == search->twins[actor->index])
        return false;
    return other != actor && text_equal(other->namespace, actor->namespace);
}

// Chooses the labels if they tell the actor from all of its rivals.
static bool try_labels(struct search *search, const struct label *const *labels, uint32_t count)
{
    if (!count || !labels[0])
        return false;
    VEC_EACH(other, search->cast->actors)
        if (is_rival(search, *other) && has_all(*other, labels, count))
            return false;
    for (uint32_t i = 0; i < count; i++)
        VEC_PUSH(search->chosen, labels[i]);
    return true;
}

static bool try_key(struct search *search, const char *key)
{
    return try_labels(search, (const struct label *[]){common_label(search->actor, key)}, 1);
}

static void try_fewest(struct search *search, const label_refs *candidates)
{
    VEC_EACH(label, *candidates)
        if (try_labels(search, label, 1))
            return;
    VEC_EACH(second, *candidates)
        for (const struct label **first = candidates->items; first < second; first++)
            if (try_labels(search, (const struct label *[]){*first, *second}, 2))
                return;
    for (uint32_t count = 3; count <= candidates->count; count++)
        if (try_labels(search, candidates->items, count))
            return;
}

label_refs stable_labels_of(const struct cast *cast, const struct actor *actor,
                            const uint32_t *twins)
{
    struct search search = {cast, actor, twins};
    for (size_t i = 0; i < SERVICE_KEY_COUNT; i++)
        if (try_key(&search, known_keys[i]))
            return search.chosen;

    label_refs candidates = {0};
    for (size_t i = 0; i < ARRAY_SIZE(known_keys); i++)
        add_candidate(&candidates, actor, known_keys[i]);
    VEC_EACH(label, actor->replicas.items[0]->labels)
        if (!is_fleeting_key(label->key))
            add_candidate(&candidates, actor, label->key);
    try_fewest(&search, &candidates);
    VEC_FREE(candidates);
    return search.chosen;
}

label_refs name_label_of(const struct cast *cast, const struct actor *actor)
{
    struct search search = {cast, actor};
    try_key(&search, NAME_LABEL);
    return search.chosen;
}

// A container's name may be one that Docker made up, and then the policy's would change with it.
char *name_for_selector(const label_refs *labels, const struct actor *actor, bool has_twins)
{
    bool by_labels = has_twins;
    for (size_t i = SERVICE_KEY_COUNT; i < NAMING_KEY_COUNT && labels->count; i++)
        by_labels |= text_equal(labels->items[0]->key, known_keys[i]);
    if (!by_labels)
        return xstrdup(actor->name);
    struct buffer name = {0};
    VEC_EACH(label, *labels)
        buffer_printf(&name, "%s%s", name.size ? "-" : "", (*label)->value);
    return buffer_take(&name);
}

bool add_lasting_labels(struct buffer *out, const struct actor *actor)
{
    const label_set *labels = &actor->replicas.items[0]->labels;
    for (size_t i = 0; i < SERVICE_KEY_COUNT; i++)
        if (labels_get(labels, known_keys[i]))
            return false;
    buffer_add(out, actor->namespace, strlen(actor->namespace) + 1);
    size_t start = out->size;
    VEC_EACH(label, *labels)
        if (!is_fleeting_key(label->key) && common_label(actor, label->key)) {
            buffer_add(out, label->key, strlen(label->key) + 1);
            buffer_add(out, label->value, strlen(label->value) + 1);
        }
    return out->size > start;
}
