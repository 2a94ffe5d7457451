// Puts flows of any kind into the mock's history, and gives its host what advice depends on.
#pragma once

#include "unit/control/harness.h"

#define GATEWAY "10.0.0.1"
#define RESOLVER "192.0.2.53"

// By default: TCP, allowed and answered.
struct sighting {
    const char *from, *to; // namespace/name, an address, or * for too many to keep
    uint16_t port;
    uint8_t protocol;
    enum refusal_reason reason;
    bool enforced, unanswered;
};

#define SEE(...) see((struct sighting){__VA_ARGS__})
void see(struct sighting sighting);
// One that no longer runs, with the label `app`, has used a port.
void see_from_gone(const char *namespace, const char *app, const char *to, uint16_t port);

struct workload *workload_named(const char *title);
// The host gets GATEWAY in a /16, and each workload gets RESOLVER.
void furnish_host(void);
void apply_text(const char *text);
// Applies what `advise --generate` prints. It stays in the file out.yaml.
void apply_generated(const char *options);
// The length of a member of `ran.json`.
int json_count(const char *key);

#define assert_lacks(text, part) assert_null(strstr(text, part))
