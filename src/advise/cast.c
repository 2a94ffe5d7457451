#include "advise/cast.h"

#include "base/buffer.h"
#include "base/text.h"
#include "compile/match.h"

static struct actor *add_actor(struct cast *cast, struct party *party)
{
    struct actor *actor = NEW(struct actor);
    *actor = (struct actor){party, party->last_seen->namespace, party->last_seen->name};
    VEC_PUSH(cast->actors, actor);
    table_put(&cast->by_party, &(uintptr_t){(uintptr_t)party}, sizeof(uintptr_t), actor);
    return actor;
}

static void add_running(struct cast *cast, struct table *by_title, const struct workload *workload)
{
    AUTO_FREE char *title = party_title_of(workload);
    struct actor *actor = table_get(by_title, title, strlen(title));
    if (!actor) {
        actor = add_actor(cast, party_new(workload));
        actor->owns_party = true;
        table_put(by_title, title, strlen(title), actor);
    }
    actor->is_running = true;
    VEC_PUSH(actor->replicas, workload);
    VEC_EACH(link, workload->links)
        VEC_EACH(address, (*link)->addresses)
            if ((*link)->kind != HOST_LINK)
                table_put(&cast->addresses, address, sizeof(*address), actor);
}

// The history keeps no DNS servers, so it gets those of a workload that runs, if possible nearby.
static void add_stand_in(struct cast *cast, struct actor *actor)
{
    struct workload *stand_in = xmemdup(actor->party->last_seen, sizeof(*stand_in));
    VEC_EACH(each, cast->world.inventory->workloads) {
        const struct workload *running = *each;
        if (running->resolvers.count &&
            (!stand_in->resolvers.count || text_equal(running->namespace, actor->namespace)))
            stand_in->resolvers = running->resolvers;
    }
    VEC_PUSH(actor->replicas, stand_in);
    world_add_namespace(&cast->world, actor->namespace);
}

static int by_name(const void *left, const void *right)
{
    const struct actor *a = *(const void *const *)left, *b = *(const void *const *)right;
    return strcmp(a->namespace, b->namespace) ?: strcmp(a->name, b->name);
}

void cast_init(struct cast *cast, const struct world *world, const struct history *history)
{
    *cast = (struct cast){.world = {world->mode, world->inventory}, .judge = {&cast->world}};
    world_set_objects(&cast->world, &world->objects);

    struct table by_title = {0};
    TABLE_EACH(entry, &history->parties)
        table_put(&by_title, entry->key, entry->key_size, add_actor(cast, entry->value));
    VEC_EACH(workload, world->inventory->workloads)
        add_running(cast, &by_title, *workload);
    table_clear(&by_title, NULL);

    VEC_SORT(cast->actors, by_name);
    VEC_EACH(actor, cast->actors) {
        (*actor)->index = actor - cast->actors.items;
        if (!(*actor)->is_running)
            add_stand_in(cast, *actor);
    }
}

static void free_selection(void *pointer)
{
    AUTO_FREE actor_list *actors = pointer;
    VEC_FREE(*actors);
}

void cast_free(struct cast *cast)
{
    judge_free(&cast->judge);
    VEC_EACH(each, cast->actors) {
        AUTO_FREE struct actor *actor = *each;
        if (!actor->is_running)
            free((void *)actor->replicas.items[0]);
        if (actor->owns_party)
            party_free(actor->party);
        VEC_FREE(actor->replicas);
    }
    VEC_FREE(cast->actors);
    table_clear(&cast->by_party, NULL);
    table_clear(&cast->addresses, NULL);
    table_clear(&cast->selections, free_selection);
    buffer_free(&cast->key);
    cast->world.inventory = NULL;
    world_free(&cast->world);
}

const struct actor *cast_actor(const struct cast *cast, const struct party *party)
{
    uintptr_t key = (uintptr_t)party;
    return party ? table_get(&cast->by_party, &key, sizeof(key)) : NULL;
}

bool cast_has_address(const struct cast *cast, const struct ip *address)
{
    return table_get(&cast->addresses, address, sizeof(*address));
}

static void add_key_text(struct buffer *key, const char *text)
{
    buffer_add(key, text, strlen(text) + 1);
}

static void add_key_selector(struct buffer *key, const selector *requirements)
{
    buffer_add(key, &requirements->count, sizeof(requirements->count));
    VEC_EACH(requirement, *requirements) {
        uint32_t head[] = {requirement->test, requirement->values.count};
        buffer_add(key, head, sizeof(head));
        add_key_text(key, requirement->key);
        VEC_EACH(value, requirement->values)
            add_key_text(key, *value);
    }
}

// Peers that are written alike have one key, since many rules name the same few.
static void make_key(struct buffer *key, const struct peer *peer)
{
    key->size = 0;
    buffer_add(key, &peer->is_block, sizeof(peer->is_block));
    if (peer->is_block) {
        buffer_add(key, &peer->block, sizeof(peer->block));
        buffer_add(key, peer->except.items, VEC_BYTES(peer->except));
        return;
    }
    buffer_add(key, &peer->subject.skips_host_network, sizeof(bool));
    add_key_text(key, peer->subject.namespace ?: "");
    add_key_selector(key, &peer->subject.namespaces);
    add_key_selector(key, &peer->subject.pods);
}

static bool matches_replica(const struct world *world, const struct peer *peer,
                            const struct workload *replica)
{
    if (!peer->is_block)
        return peer_matches(world, peer, replica, NULL);
    VEC_EACH(link, replica->links)
        VEC_EACH(address, (*link)->addresses)
            if (block_matches(peer, address))
                return true;
    return false;
}

const actor_list *cast_match(struct cast *cast, const struct peer *peer)
{
    static const struct peer everyone;
    static const actor_list nobody;
    peer = peer ?: &everyone;
    if (peer_names_one_address(peer) && !cast_has_address(cast, &peer->block.base) &&
        !inventory_is_host_address(cast->world.inventory, &peer->block.base))
        return &nobody;

    make_key(&cast->key, peer);
    actor_list *actors = table_get(&cast->selections, cast->key.bytes, cast->key.size);
    if (actors)
        return actors;
    actors = table_put(&cast->selections, cast->key.bytes, cast->key.size, NEW(actor_list))->value;
    VEC_EACH(actor, cast->actors)
        VEC_EACH(replica, (*actor)->replicas)
            if (matches_replica(&cast->world, peer, *replica)) {
                VEC_PUSH(*actors, *actor);
                break;
            }
    return actors;
}

const actor_list *cast_select(struct cast *cast, const struct subject *subject)
{
    return cast_match(cast, &(struct peer){.subject = *subject});
}
