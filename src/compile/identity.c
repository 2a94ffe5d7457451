#include "compile/identity.h"

#include <sha2.h>

static void add_text(SHA2_CTX *digest, const char *text)
{
    SHA256Update(digest, (const uint8_t *)text, strlen(text) + 1);
}

static void add_number(SHA2_CTX *digest, uint32_t number)
{
    SHA256Update(digest, (const uint8_t *)&number, sizeof(number));
}

static void add_labels(SHA2_CTX *digest, const label_set *labels)
{
    add_number(digest, labels->count);
    VEC_EACH(label, *labels) {
        add_text(digest, label->key);
        add_text(digest, label->value);
    }
}

static uint64_t finish(SHA2_CTX *digest)
{
    uint8_t bytes[SHA256_DIGEST_LENGTH];
    uint64_t number = 0;
    SHA256Final(bytes, digest);
    memcpy(&number, bytes, sizeof(number));
    return number;
}

uint64_t identity_get(struct identities *identities, const struct world *world,
                      const struct workload *workload, const struct ip *address, uint64_t round)
{
    if (!workload->named_ports.count)
        address = NULL;
    SHA2_CTX digest;
    SHA256Init(&digest);
    add_labels(&digest, world_namespace_labels(world, workload->namespace));
    add_labels(&digest, &workload->labels);
    add_number(&digest, workload_is_on_host(workload));
    add_number(&digest, workload->named_ports.count);
    VEC_EACH(named, workload->named_ports) {
        add_text(&digest, named->name);
        add_number(&digest, (uint32_t)named->protocol << 16 | named->port);
    }
    if (address)
        SHA256Update(&digest, address->bytes, sizeof(address->bytes));
    uint64_t id = finish(&digest) | 1ULL << 63;

    struct identity *identity = table_get(&identities->by_id, &id, sizeof(id));
    if (!identity) {
        identity = NEW(struct identity);
        *identity = (struct identity){id, ++identities->last_sequence};
        table_put(&identities->by_id, &id, sizeof(id), identity);
    }
    identity->round = round;
    identity->workload = workload;
    identity->address = address;
    return id;
}

uint32_t owner_digest(const struct workload *workload)
{
    SHA2_CTX digest;
    SHA256Init(&digest);
    add_text(&digest, workload->id);
    return (uint32_t)finish(&digest);
}
