#include "bpf/shop.h"

struct pod shop[ROLE_COUNT];

void shop_commit(void)
{
    rig_enforce(
        shop, ROLE_COUNT,
        "apiVersion: networking.k8s.io/v1\n"
        "kind: NetworkPolicy\n"
        "metadata: {name: db, namespace: shop}\n"
        "spec:\n"
        "  podSelector: {matchLabels: {app: db}}\n"
        "  policyTypes: [Ingress, Egress]\n"
        "  ingress:\n"
        "  - from:\n"
        "    - podSelector: {matchExpressions: [{key: app, operator: In, values: [api, web]}]}\n"
        "    - ipBlock: {cidr: 10.1.1.0/24}\n"
        "    ports: [{port: 5432}, {protocol: UDP, port: 5432}]\n");
}

int shop_open(UNUSED void **state)
{
    static const char *const names[ROLE_COUNT] = {"api", "web", "db", "guest"};
    static unsigned last_id;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        shop[role] = (struct pod){++last_id,       role,
                                  1 + role,        .namespace = "shop",
                                  {{names[role]}}, .dns_name = names[role]};
    shop_commit();
    free(rig_take_refusals().items);
    return 0;
}

struct party shop_client(enum role role, enum family family)
{
    static uint16_t last_port = 10000;
    return pod_party(&shop[role], family, ++last_port);
}
