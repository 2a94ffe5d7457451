#include "advise/rule_text.h"

// As kubectl's --selector takes it.
static void add_requirement(struct buffer *out, const struct requirement *requirement)
{
    bool is_in = requirement->test == LABEL_IN;
    buffer_text(out, requirement->test == LABEL_DOES_NOT_EXIST ? "!" : "");
    buffer_text(out, requirement->key);
    if (requirement->values.count == 1) {
        buffer_text(out, is_in ? "=" : "!=");
        buffer_text(out, requirement->values.items[0]);
    } else if (requirement->values.count) {
        buffer_text(out, is_in ? " in (" : " notin (");
        VEC_EACH(value, requirement->values) {
            buffer_text(out, value == requirement->values.items ? "" : ",");
            buffer_text(out, *value);
        }
        buffer_text(out, ")");
    }
}

static void add_selector(struct buffer *out, const selector *requirements)
{
    VEC_EACH(requirement, *requirements) {
        buffer_text(out, requirement == requirements->items ? "" : ",");
        add_requirement(out, requirement);
    }
}

static void add_subject(struct buffer *out, const struct subject *subject)
{
    buffer_text(out, subject->pods.count ? "" : "any workload");
    add_selector(out, &subject->pods);
    buffer_text(out, " in ");
    if (subject->namespace)
        buffer_text(out, subject->namespace);
    else
        buffer_text(out, subject->namespaces.count ? "namespaces with " : "any namespace");
    add_selector(out, &subject->namespaces);
}

void rule_add_peer_text(struct buffer *out, const struct peer *peer)
{
    if (!peer) {
        buffer_text(out, "anyone");
    } else if (peer->is_block) {
        buffer_text(out, cidr_text(&peer->block).text);
        buffer_text(out, peer->except.count ? " with exceptions" : "");
    } else {
        add_subject(out, &peer->subject);
    }
}

void rule_add_port_text(struct buffer *out, const struct rule_port *port)
{
    if (!port) {
        buffer_text(out, "all ports");
        return;
    }
    buffer_text(out, protocol_name(port->protocol) ?: "any");
    buffer_text(out, "/");
    if (port->name) {
        buffer_text(out, port->name);
        return;
    }
    buffer_number(out, port->first ?: 1);
    if (port->last != port->first) {
        buffer_text(out, "-");
        buffer_number(out, port->last);
    }
}
