#include "datapath/older_sockets.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/text.h"
#include "datapath/socket_list.h"

struct listing {
    struct table links; // by the id of their cgroup, or of one below it
    VEC(struct socket_info) sockets;
    port_set listening;
    struct table found; // as the map would have them
};

void older_sockets_open(struct older_sockets *older, const struct kernel *kernel)
{
    *older = (struct older_sockets){0};
    mirror_load(&older->mirror, kernel->older_sockets);
}

void older_sockets_close(struct older_sockets *older)
{
    mirror_free(&older->mirror);
    table_clear(&older->ports, free);
}

static void put_ifindex(struct table *table, const void *key, size_t size, uint32_t ifindex)
{
    table_put_copy(table, key, size, &ifindex, sizeof(ifindex));
}

static void add_cgroups(struct listing *listing, struct link *link)
{
    string_list paths = {0};
    VEC_PUSH(paths, xstrdup(link->cgroup.path));
    for (uint32_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct stat status;
        DIR *folder = stat(path, &status) ? NULL : opendir(path);
        if (!folder)
            continue;
        table_put(&listing->links, &(uint64_t){status.st_ino}, sizeof(uint64_t), link);
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
                !text_equal(entry->d_name, ".."))
                VEC_PUSH(paths, xasprintf("%s/%s", path, entry->d_name));
        closedir(folder);
    }
    string_list_free(&paths);
}

static void note_socket(void *context, const struct socket_info *socket)
{
    struct listing *listing = context;
    if (!table_get(&listing->links, &socket->cgroup, sizeof(socket->cgroup)))
        return;
    VEC_PUSH(listing->sockets, *socket);
    if (!socket->remote_port)
        VEC_PUSH(listing->listening,
                 PORT_SPAN(socket->protocol, socket->local_port, socket->local_port));
}

static void add_listener(struct listing *listing, const struct socket_info *socket,
                         uint32_t ifindex)
{
    struct older_socket_key key = {.port = socket->local_port,
                                   .protocol = socket->protocol,
                                   .is_v4 = ip_is_v4(&socket->local)};
    if (!ip_is_unspecified(&socket->local))
        key.address = to_address(&socket->local);
    put_ifindex(&listing->found, &key, sizeof(key), ifindex);
    key.is_v4 = true;
    if (ip_is_unspecified(&socket->local) && !socket->is_v6_only)
        put_ifindex(&listing->found, &key, sizeof(key), ifindex);
}

static int take_listing(struct listing *listing, const struct inventory *inventory,
                        enum socket_choice choice)
{
    VEC_EACH(link, inventory->links)
        if ((*link)->kind == HOST_LINK)
            add_cgroups(listing, *link);
    int code = listing->links.count ? list_sockets(choice, note_socket, listing) : 0;
    ports_normalise(&listing->listening);
    VEC_EACH(socket, listing->sockets) {
        const struct link *link =
            table_get(&listing->links, &socket->cgroup, sizeof(socket->cgroup));
        const struct older_socket_key client = {.cookie = socket->cookie};
        if (!socket->remote_port)
            add_listener(listing, socket, link->ifindex);
        else if (!is_server_socket(socket, &listing->listening))
            put_ifindex(&listing->found, &client, sizeof(client), link->ifindex);
    }
    return code;
}

static void listing_free(struct listing *listing)
{
    table_clear(&listing->links, NULL);
    table_clear(&listing->found, free);
    VEC_FREE(listing->sockets);
    VEC_FREE(listing->listening);
}

static uint32_t port_key(uint8_t protocol, uint16_t port)
{
    return (uint32_t)protocol << 16 | port;
}

int older_sockets_list(struct older_sockets *older, const struct inventory *inventory)
{
    AUTO(listing_free) struct listing listing = {0};
    bool changed = false;
    int code = take_listing(&listing, inventory, ALL_SOCKETS);
    table_clear(&older->ports, free);
    VEC_EACH(socket, listing.sockets) {
        const struct link *link =
            table_get(&listing.links, &socket->cgroup, sizeof(socket->cgroup));
        uint32_t key = port_key(socket->protocol, socket->local_port);
        put_ifindex(&older->ports, &key, sizeof(key), link->ifindex);
    }
    if (!code)
        code = mirror_prune(&older->mirror, &listing.found, &changed);
    return code ? code : mirror_add(&older->mirror, &listing.found, &changed);
}

void older_sockets_prune(struct older_sockets *older, const struct inventory *inventory)
{
    AUTO(listing_free) struct listing listing = {0};
    bool changed = false;
    if (!older->mirror.entries.count || take_listing(&listing, inventory, LISTENING_SOCKETS))
        return;
    TABLE_EACH(entry, &older->mirror.entries) {
        uint32_t ifindex = *(const uint32_t *)entry->value;
        if (((const struct older_socket_key *)entry->key)->cookie &&
            inventory_find_link(inventory, ifindex))
            put_ifindex(&listing.found, entry->key, entry->key_size, ifindex);
    }
    mirror_prune(&older->mirror, &listing.found, &changed);
}

unsigned older_sockets_holder(const struct older_sockets *older, uint8_t protocol, uint16_t port)
{
    uint32_t key = port_key(protocol, port);
    const uint32_t *ifindex = table_get(&older->ports, &key, sizeof(key));
    return ifindex ? *ifindex : 0;
}
