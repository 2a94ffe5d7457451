// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Judges a connection. The daemon has resolved the rules, so the work is the same for any number.
#pragma once

#include "state.h"

SHARED const struct block *find_block(__u32 set, enum block_kind kind, const struct address *value)
{
    struct block_key key = {BLOCK_KEY_FIXED_BITS + 128, set, kind, *value};
    return set ? bpf_map_lookup_elem(&block_rules, &key) : NULL;
}

INLINE const struct block *find_address_block(__u32 set, const struct address *address)
{
    return find_block(set, is_v4(address) ? BLOCK_V4 : BLOCK_V6, address);
}

SHARED __u32 address_table(__u32 set, const struct address *address)
{
    const struct block *block = find_address_block(set, address);
    return block ? block->table : TABLE_NONE;
}

SHARED const __u32 *find_host_block(__u32 set, const struct address *address)
{
    struct block_key key = {BLOCK_KEY_FIXED_BITS + 128, set, is_v4(address) ? BLOCK_V4 : BLOCK_V6,
                            *address};
    return bpf_map_lookup_elem(&host_addresses, &key);
}

INLINE enum host_address host_address_kind(const struct address *address)
{
    const __u32 *kind = find_host_block(HOST_SET, address);
    return kind ? *kind : HOST_ADDRESS_NONE;
}

SHARED bool is_group_packet(const struct packet *packet)
{
    return is_group(&packet->target) ||
           (is_v4(&packet->target) && host_address_kind(&packet->target) == HOST_ADDRESS_BROADCAST);
}

SHARED struct claim *find_address_claim(const struct address *address, __u32 bridge)
{
    struct claim_key key = {*address, CLAIM_ADDRESS, is_link_local(address) ? bridge : 0};
    return bpf_map_lookup_elem(&claims, &key);
}

SHARED ruling table_ruling(__u32 table, const struct work *work)
{
    if (table == TABLE_NONE)
        return NO_RULING;
    if (table == TABLE_ALL)
        return FINAL_ACCEPT;
    bool is_tail = work->packet.kind == PACKET_TAIL;
    __u32 port = is_tail ? TAIL_PORT : (__u32)work->query.protocol << 16 | work->query.port;
    struct port_key key = {PORT_KEY_FIXED_BITS + 32, table, bpf_htonl(port)};
    const ruling *found = bpf_map_lookup_elem(&port_rules, &key);
    return found ? *found : is_tail ? FINAL_ACCEPT : NO_RULING;
}

INLINE bool table_allows(__u32 table, const struct work *work)
{
    return ruling_allows(table_ruling(table, work));
}

SHARED ruling identity_ruling(__u32 set, __u64 identity, const struct work *work)
{
    struct peer_key key = {identity, set};
    __u32 *table = bpf_map_lookup_elem(&peer_rules, &key);
    return table ? table_ruling(*table, work) : NO_RULING;
}

INLINE ruling anyone_ruling(__u32 set, const struct address *peer, const struct work *work)
{
    return identity_ruling(set, is_v4(peer) ? IDENTITY_ANY_V4 : IDENTITY_ANY_V6, work);
}

INLINE bool anyone_allows(__u32 set, const struct address *peer, const struct work *work)
{
    return ruling_allows(anyone_ruling(set, peer, work));
}

SHARED ruling set_ruling(__u32 set, __u64 identity, const struct address *peer,
                         const struct work *work)
{
    ruling found = identity == IDENTITY_NONE ? NO_RULING : identity_ruling(set, identity, work);
    if (found != FINAL_ACCEPT)
        found = ruling_join(found, anyone_ruling(set, peer, work));
    if (found != FINAL_ACCEPT)
        found = ruling_join(found, table_ruling(address_table(set, peer), work));
    return found;
}

SHARED enum refusal_reason guard_host(const struct work *work, const struct link_record *client,
                                      enum host_address kind)
{
    const struct address *server = &work->query.server;
    const struct link_policy *policy = policy_of(client, work);
    __u32 set = policy->sets[SET_HOST];
    if (kind == HOST_ADDRESS_NONE || client->flags & (LINK_UNMANAGED | LINK_ON_HOST) ||
        work->query.flags & FLOW_KEPT || table_allows(address_table(set, server), work))
        return ALLOWED;
    const struct block *egress = find_address_block(policy->sets[SET_EGRESS], server);
    if (egress && table_allows(egress->named_table, work))
        return ALLOWED;
    if (kind == HOST_ADDRESS_METADATA)
        return client->flags & LINK_METADATA ? ALLOWED : REFUSED_METADATA;
    return set && anyone_allows(set, server, work) ? ALLOWED : REFUSED_HOST;
}

// A workload that only routes for an address lends it no labels.
INLINE __u64 identity_at(const struct work *work, const struct link_record *link,
                         const struct address *address)
{
    const struct link_policy *policy = policy_of(link, work);
    const struct claim *claim = find_address_claim(address, link->bridge);
    if (!is_on_host(link) && (!claim || claim->ifindex != link->ifindex))
        return IDENTITY_NONE;
    return is_v4(address)           ? policy->address_identities[0]
           : is_link_local(address) ? policy->address_identities[2]
                                    : policy->address_identities[1];
}

INLINE bool egress_set_allows(const struct work *work, __u32 set, __u64 identity)
{
    ruling found = set_ruling(set, identity, &work->query.server, work);
    const struct block *group =
        work->query.is_for_group ? find_address_block(set, &work->packet.target) : NULL;
    return ruling_allows(group ? ruling_join(found, table_ruling(group->group_table, work))
                               : found);
}

SHARED bool egress_allows(const struct work *work, const struct link_record *client,
                          const struct link_record *server)
{
    __u32 set = policy_of(client, work)->sets[SET_EGRESS];
    if (!set)
        return true;
    __u64 identity = server ? identity_at(work, server, &work->query.server) : IDENTITY_NONE;
    if (!egress_set_allows(work, set, identity))
        return false;
    // Any address at which a workload takes a packet would otherwise be a way round a Deny of it.
    return !server || identity != IDENTITY_NONE ||
           egress_set_allows(work, set, policy_of(server, work)->identity);
}

SHARED bool ingress_allows(const struct work *work, const struct link_record *client,
                           const struct link_record *server)
{
    __u32 set = policy_of(server, work)->sets[SET_INGRESS];
    if (!set)
        return true;
    if (work->query.client_is_unknown)
        return anyone_allows(set, &work->query.client, work);
    __u64 identity = client ? policy_of(client, work)->identity : IDENTITY_NONE;
    return ruling_allows(set_ruling(set, identity, &work->query.client, work));
}

INLINE enum refusal_reason consult_policy(const struct work *work, const struct link_record *client,
                                          const struct link_record *server)
{
    if (work->query.flags & FLOW_PROXIED)
        return ALLOWED;
    if (client && !server) {
        enum refusal_reason reason =
            guard_host(work, client,
                       work->query.flags & FLOW_TO_HOST ? HOST_ADDRESS_OWN
                                                        : host_address_kind(&work->query.server));
        if (reason)
            return reason;
    }
    if (client && !egress_allows(work, client, server))
        return REFUSED_EGRESS;
    return !server || ingress_allows(work, client, server) ? ALLOWED : REFUSED_INGRESS;
}

// Judges `work->query`. An end that is the host or an outsider is NULL.
VERIFIED_ONCE enum refusal_reason judge(struct work *work, const struct link_record *client,
                                        const struct link_record *server)
{
    if (!work)
        return REFUSED_QUIETLY;
    work->query.client_ifindex = client ? client->ifindex : 0;
    work->query.server_ifindex = server ? server->ifindex : 0;
    enum refusal_reason reason = is_quarantined(work, client) || is_quarantined(work, server)
                                     ? REFUSED_QUARANTINE
                                     : consult_policy(work, client, server);
    // The kernel reuses a replaced record at once, perhaps for another link while we read it.
    if ((client && FRESH(client->ifindex) != work->query.client_ifindex) ||
        (server && FRESH(server->ifindex) != work->query.server_ifindex))
        return REFUSED_QUIETLY;
    return reason;
}

// The sender's egress rules count if they match the receiver, or name the group. A wide block that
// merely contains the group's address, such as "all but the private ranges", does neither.
INLINE enum refusal_reason judge_for_group(struct work *work, const struct link_record *sender,
                                           const struct link_record *receiver)
{
    if (!receiver)
        return REFUSED_QUIETLY;
    work->query.server = receiver->addresses[0];
    if (!is_v4(&work->packet.target))
        work->query.server = receiver->addresses[1];
    work->query.is_for_group = true;
    return judge(work, sender, receiver);
}
