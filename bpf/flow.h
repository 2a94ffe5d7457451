// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The life of a connection: opened once it is judged, judged again after a change, and closed.
#pragma once

#include "flow_table.h"
#include "policy.h"
#include "refuse.h"

INLINE void describe_end(struct flow_end *end, const struct link_record *link,
                         const struct address *address)
{
    end->address = *address;
    if (link) {
        end->ifindex = link->ifindex;
        end->owner = link->owner;
        end->slot = link->slot;
        end->is_on_host = is_on_host(link);
    }
}

// The end has sent this very tuple, and the guards have passed it.
INLINE void mark_checked(struct flow_end *end, const struct work *work)
{
    copy_mac(end->mac, work->ethernet.h_source);
    end->checked = work->settings.generation;
}

INLINE bool is_checked(const struct flow_end *end, const struct work *work)
{
    return end->checked == work->settings.generation && end->ifindex == work->ifindex &&
           same_mac(end->mac, work->ethernet.h_source);
}

INLINE bool has_earned_shortcut(const struct work *work, const struct flow_end *sender,
                                const struct flow_end *receiver)
{
    // A handshake crosses the platform both ways, so that conntrack sees it whole.
    return sender->crossed && (receiver->crossed || work->packet.protocol != IPPROTO_TCP) &&
           same_mac(work->ethernet.h_dest, receiver->mac);
}

// What a connection that is over or unknown may still send. It opens nothing, and is not reported.
INLINE bool is_straggler(const struct packet *packet)
{
    return packet->tcp_flags & (TCP_FIN | TCP_RST) ||
           (packet->tcp_flags & TCP_SYN && packet->tcp_flags & TCP_ACK);
}

// Only a SYN shows which end is the client. Any other segment without a flow is judged by itself,
// or a client could have its flow forgotten, and then live on as the server of the next.
INLINE bool opens_flow(const struct packet *packet)
{
    return packet->kind == PACKET_FLOW && (packet->protocol != IPPROTO_TCP || is_syn(packet));
}

// Fills in `work->new_flow` from the query, with the sender as the client.
SHARED void describe_flow(struct work *work, const struct link_record *client,
                          const struct link_record *server)
{
    const struct query *query = &work->query;
    struct flow *flow = &work->new_flow;
    __builtin_memset(flow, 0, sizeof(*flow));
    flow->generation = work->settings.generation;
    flow->client = work->side;
    flow->port = query->port;
    flow->flags = query->flags;
    flow->audited = query->audited;
    flow->is_second_leg = query->is_second_leg;
    flow->packets = 1;
    flow->bytes = work->length;
    flow->account = client ? client->slot : server ? MAX_SLOTS + server->slot : 0;
    describe_end(end_at(flow, work->side), client, &query->client);
    describe_end(end_at(flow, !work->side), server, &query->server);
    if (query->client_is_unknown)
        flow->flags |= FLOW_UNKNOWN_CLIENT;
    if (server)
        flow->ingress_version = policy_of(server, work)->ingress_version;
    // Conntrack follows it, and would miss the packets that took the shortcut.
    if (query->protocol == IPPROTO_SCTP)
        flow->flags |= FLOW_ON_PLATFORM;
}

INLINE void query_from_flow(struct work *work, struct flow *flow)
{
    work->query = (struct query){
        .client = end_at(flow, flow->client)->address,
        .server = end_at(flow, !flow->client)->address,
        .protocol = work->key.protocol,
        .port = flow->port,
        .flags = flow->flags,
        .client_is_unknown = !!(flow->flags & FLOW_UNKNOWN_CLIENT),
    };
}

// Nothing ties the proxy's second leg to its client. A refused TCP client stalls it by its silence.
// Datagrams would go on, so after a change they wait for the client's next ticket.
INLINE bool awaits_ticket(const struct work *work, const struct flow *flow,
                          const struct link_record *server)
{
    if (!(flow->flags & FLOW_PROXIED) || work->key.protocol != IPPROTO_UDP || !server)
        return false;
    const struct link_policy *policy = policy_of(server, work);
    return flow->ingress_version != policy->ingress_version && policy->sets[SET_INGRESS] &&
           !anyone_allows(policy->sets[SET_INGRESS], &work->query.client, work);
}

// Datagrams can earn the shortcut again at no risk, but under XDP the one that does so is exposed.
INLINE bool must_cross_again(const struct work *work, const struct link_record *client,
                             const struct link_record *server)
{
    if (work->settings.audit)
        return true;
    if (work->key.protocol == IPPROTO_TCP || work->key.protocol == IPPROTO_SCTP)
        return false;
    return !work->settings.xdp || !client || !server || client->flags & LINK_NO_SHORTCUT ||
           server->flags & LINK_NO_SHORTCUT;
}

// From here on it is a connection with another verdict.
INLINE void count_anew(const struct work *work, struct flow *flow)
{
    if (flow->generation) {
        tell_flow(flow, work->key.protocol, TALLY_LAST_CHANCE);
        flow->told_open = flow->told_answer = false;
    }
    flow->audited = work->query.audited;
}

enum flow_health {
    FLOW_ALLOWED,
    FLOW_CUT,
    FLOW_FORGOTTEN,
};

// Judges the flow again if anything has changed since. A packet of a cut flow is reported here.
VERIFIED_ONCE enum flow_health review_flow(struct work *work, struct flow *flow)
{
    if (!work || !flow)
        return FLOW_CUT;
    if (flow->generation == work->settings.generation)
        return FLOW_ALLOWED;
    enum flow_ends ends = check_ends(&work->key, flow);
    if (ends == END_DRAINING)
        return flow->cut ? FLOW_CUT : FLOW_ALLOWED;
    if (ends == END_LOST) {
        forget_flow(&work->key, flow);
        return FLOW_FORGOTTEN;
    }
    query_from_flow(work, flow);
    const struct link_record *server = find_link(end_at(flow, !flow->client)->ifindex);
    const struct link_record *client = find_link(end_at(flow, flow->client)->ifindex);
    enum refusal_reason reason = judge(work, client, server);
    if (awaits_ticket(work, flow, server))
        reason = REFUSED_INGRESS;
    // Only its ticket knew the verdict on a proxied client.
    if (flow->flags & FLOW_PROXIED && work->settings.audit)
        work->query.audited = flow->audited;
    if (!unless_auditing(work, reason)) {
        if (work->query.audited != flow->audited)
            count_anew(work, flow);
        if (must_cross_again(work, client, server))
            flow->ends[0].crossed = flow->ends[1].crossed = false;
        flow->cut = false;
        flow->generation = work->settings.generation;
        return FLOW_ALLOWED;
    }
    // The entry stays, or the server's next packet would pass for a connection the other way.
    flow->cut = true;
    if (work->side == flow->client)
        touch_flow(flow);
    report(work, reason);
    return FLOW_CUT;
}

SHARED void follow_close(struct work *work, struct flow *flow, bool is_last_hook)
{
    const struct packet *packet = &work->packet;
    struct flow_end *sender = end_at(flow, work->side), *receiver = end_at(flow, !work->side);
    flow->closing = true;
    flow->reset = !!(packet->tcp_flags & TCP_RST);
    if (packet->tcp_flags & TCP_FIN) {
        __u32 payload = packet->end - packet->transport - packet->header_size;
        sender->fin_ack = bpf_htonl(bpf_ntohl(packet->sequence) + payload + 1);
        sender->fin_sent = true;
    }
    if (receiver->fin_sent && packet->acknowledgement == receiver->fin_ack)
        receiver->fin_acked = true;
    // An outsider's reset may be a blind forgery, so it only shortens the flow's life.
    bool is_over = flow->reset ? sender->ifindex : sender->fin_acked && receiver->fin_acked;
    if (is_over && is_last_hook)
        forget_flow(&work->key, flow);
    else if (!flow->reset && !sender->fin_sent && !receiver->fin_sent)
        flow->closing = false;
}

// After this the flow may be gone. `is_last_hook`: no other hook needs it for this packet.
INLINE void follow_flow(struct work *work, struct flow *flow, bool is_last_hook)
{
    const struct packet *packet = &work->packet;
    // TCP counts as answered at the handshake's third packet, which a forged source never sends.
    if (!flow->answered) {
        bool from_client = work->side == flow->client;
        if (packet->protocol != IPPROTO_TCP)
            flow->answered = !from_client;
        else if (packet->tcp_flags & TCP_SYN)
            flow->greeted |= !from_client;
        else if (!(packet->tcp_flags & TCP_RST))
            flow->answered = flow->greeted;
        if (flow->answered)
            tell_flow(flow, packet->protocol, 0);
    }
    if (flow->closing || packet->tcp_flags & (TCP_FIN | TCP_RST))
        follow_close(work, flow, is_last_hook);
}

// Whether an ICMP error quotes an allowed flow, and goes back to that packet's sender.
// `reporter` and `receiver` are ifindexes, and 0 where this hook does not know them.
SHARED bool is_related(context *ctx, struct work *work, __u32 reporter, __u32 receiver)
{
    struct packet *quoted = &work->quoted;
    if (!parse_ip(ctx, work->ethertype, work->packet.transport + sizeof(struct icmp_header), quoted,
                  true) ||
        quoted->kind != PACKET_FLOW || !same_address(&quoted->source, &work->packet.target))
        return false;
    struct flow *flow = find_flow(work, quoted);
    return flow && (!reporter || end_at(flow, !work->side)->ifindex == reporter) &&
           (!receiver || end_at(flow, work->side)->ifindex == receiver) &&
           review_flow(work, flow) == FLOW_ALLOWED;
}
