// Puts the parts of a rule into words. Users' text is left as it is.
#pragma once

#include "base/buffer.h"
#include "model/object.h"

// Such as "app=web in shop" or "10.0.0.0/8". NULL stands for every peer.
void rule_add_peer_text(struct buffer *out, const struct peer *peer);
// Such as "TCP/80", "UDP/5000-5100" or "TCP/http". NULL stands for every port.
void rule_add_port_text(struct buffer *out, const struct rule_port *port);
