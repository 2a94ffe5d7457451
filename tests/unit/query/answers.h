// Asks `connectivity` and `explain`, and reads their JSON as a script would.
#pragma once

#include "query/explanation.h"
#include "unit/manifest/support.h"

// With the rows for outside addresses. The caller deletes it.
cJSON *ask_connectivity(const struct world *world);
// The ports from one end to the other, each of which is namespace/name or an outside address.
port_set listed_ports(const cJSON *rows, const char *from, const char *to);
bool explain_allows(const struct world *world, const char *from, const char *to, uint8_t protocol,
                    uint16_t port);
// "80" or "80-90".
struct port_span parse_span(uint8_t protocol, const char *text);
// "FIRST-LAST"; false for anything else.
bool parse_range(const char *text, struct ip *first, struct ip *last);
