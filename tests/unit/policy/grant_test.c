#include "support.h"

#define SUBJECT "  subject: {namespace: edge}\n"

static void every_field_reaches_the_model(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one(
        GRANT_HEAD "  subject: {namespaceSelector: {matchLabels: {a: b}}, podSelector: {}}\n"
                   "  hostPorts: [{protocol: UDP, port: 53}, {port: 5432, endPort: 5433}]\n"
                   "  sourceRanges: [10.8.0.0/24]\n"
                   "  sourceMACs: ['*', 00:00:5e:00:01:07]\n"
                   "  vlans: [7]\n"
                   "  dhcp: server\n"
                   "  cloudMetadata: true\n"
                   "  routerAdvertisements: yes\n"
                   "  capture: true\n"
                   "  socketShortcut: false\n"
                   "  unmanaged: true\n");
    const struct grant *grant = &object->grant;
    assert_null(object->namespace);
    assert_null(grant->subject.namespace);
    assert_int_equal(grant->subject.namespaces.count, 1);
    assert_true(ports_contain(&grant->host_ports, IPPROTO_TCP, 5433));
    assert_true(ports_contain(&grant->host_ports, IPPROTO_UDP, 53));
    assert_false(ports_contain(&grant->host_ports, IPPROTO_TCP, 53));
    assert_string_equal(cidr_text(grant->source_ranges.items).text, "10.8.0.0/24");
    assert_string_equal(mac_text(grant->source_macs.items).text, "00:00:5e:00:01:07");
    assert_int_equal(grant->vlans.items[0], 7);
    assert_int_equal(grant->dhcp, DHCP_SERVER);
    assert_true(grant->any_source_mac && grant->cloud_metadata && grant->router_advertisements &&
                grant->capture && grant->unmanaged);
}

static void nothing_is_granted_by_default(UNUSED void **state)
{
    AUTO_OBJECT *object = must_read_one(GRANT_HEAD SUBJECT);
    const struct grant *grant = &object->grant;
    assert_string_equal(grant->subject.namespace, "edge");
    assert_false(grant->any_source_mac || grant->cloud_metadata || grant->router_advertisements ||
                 grant->capture || grant->unmanaged || grant->dhcp || grant->host_ports.count);
}

static void bad_grants_are_refused(UNUSED void **state)
{
    const struct refusal_case cases[] = {
        {"  unmanaged: true", "needs spec.subject"},
        {"  subject: {podSelector: {}}", "either namespace or namespaceSelector"},
        {"  subject: {namespace: a, namespaceSelector: {}}", "either namespace or"},
        {"  subject: {namespace: ''}", "cannot be a namespace"},
        {SUBJECT "  socketShortcut: true", "p.yaml:6: this version of Bastion cannot enforce"},
        {SUBJECT "  sourceMacs: []", "did you mean \"sourceMACs\"?"},
        {SUBJECT "  sourceMACs: [ff:ff:ff:ff:ff:ff]", "unicast MAC"},
        {SUBJECT "  sourceRanges: [vpn]", "not \"vpn\""},
        {SUBJECT "  hostPorts: [port: ssh]", "no named ports"},
        {SUBJECT "  hostPorts: [{}]", "needs a port or a protocol"},
        {SUBJECT "  vlans: [4095]", "outside 1-4094"},
        {SUBJECT "  dhcp: true", "none, client or server"},
        {SUBJECT "  unmanaged: 'false'", "true or false, not \"false\""},
    };
    assert_all_refused(GRANT_HEAD, cases, ARRAY_SIZE(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_reaches_the_model),
        cmocka_unit_test(nothing_is_granted_by_default),
        cmocka_unit_test(bad_grants_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
