// Which questions reach the engine's resolver from a workload that may not use an outside one.
// The program looks at the sending socket, so these are real packets, on the rig's own loopback.

#include <arpa/nameser.h>
#include <poll.h>

#include "bpf/shop.h"
#include "datapath/stub.h"

#define ENGINE_RESOLVER 0x7f00000b
#define PATIENCE_MS 10000

static int guard_resolver(void **state)
{
    shop_open(state);
    shop[DB].uses_resolver = true;
    shop_commit();
    assert_int_equal(kernel_take_calls(&rig.kernel), 0);
    return stub_attach(rig.world.inventory->links.items[DB], rig.kernel.calls.fd, CALL_NAMES);
}

static struct frame question(const char *name, uint16_t type)
{
    struct frame message = {{[5] = 1}, NS_HFIXEDSZ};
    while (*name) {
        uint8_t length = strcspn(name, ".");
        frame_append(&message, &length, 1);
        frame_append(&message, name, length);
        name += length + (name[length] == '.');
    }
    frame_append(&message, (uint8_t[]){0, type >> 8, type, 0, ns_c_in}, 5);
    return message;
}

static struct frame then(struct frame stream, struct frame message)
{
    frame_append(&stream, &(uint16_t){htons(message.size)}, sizeof(uint16_t));
    frame_append(&stream, message.bytes, message.size);
    return stream;
}

static bool is_heard(int type, struct frame payload)
{
    AUTO_CLOSE int server = socket(AF_INET, type, 0);
    AUTO_CLOSE int client = socket(AF_INET, type, 0);
    require(server >= 0 && client >= 0);
    struct sockaddr_in address = {AF_INET, 0, {htonl(ENGINE_RESOLVER)}};
    socklen_t size = sizeof(address);
    assert_int_equal(bind(server, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(server, (struct sockaddr *)&address, &size), 0);
    assert_true(type == SOCK_DGRAM || listen(server, 1) == 0);
    // Else a refused segment would be sent again, during a later question.
    const struct linger at_once = {.l_onoff = true};
    assert_int_equal(setsockopt(client, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)), 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);
    AUTO_CLOSE int accepted = type == SOCK_STREAM ? accept(server, NULL, NULL) : -1;
    free(rig_take_refusals().items); // closing the last connection may have repeated its segment
    send(client, payload.bytes, payload.size, 0);

    enum refusal_reason reason = rig_take_reason();
    struct pollfd input = {type == SOCK_STREAM ? accepted : server, POLLIN};
    bool heard = poll(&input, 1, reason ? 0 : PATIENCE_MS) == 1;
    assert_int_equal(reason, heard ? ALLOWED : REFUSED_OUTSIDE_NAME);
    return heard;
}

static void expect(struct frame message, bool heard)
{
    assert_int_equal(is_heard(SOCK_DGRAM, message), heard);
    assert_int_equal(is_heard(SOCK_STREAM, then((struct frame){0}, message)), heard);
}

static void only_whole_container_names_pass(UNUSED void **state)
{
    expect(question("api", ns_t_a), true);
    expect(question("ApI", ns_t_a), true);
    const char *const others[] = {"example.com", "api.example.com", "secret.api", "ap", "apis", ""};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        expect(question(others[i], ns_t_a), false);
}

static void only_types_that_the_engine_answers_pass(UNUSED void **state)
{
    expect(question("api", ns_t_aaaa), true);
    expect(question("api", ns_t_mx), true);
    expect(question("api", ns_t_txt), false);
    expect(question("api", ns_t_ptr), false);
    expect(question("1.0.1.10.in-addr.arpa", ns_t_ptr), true);
    expect(question("1.0.1.10.in-addr.arpa", ns_t_a), false);
    expect(question("99.0.1.10.in-addr.arpa", ns_t_ptr), false);
}

static void a_message_holds_one_whole_question(UNUSED void **state)
{
    struct frame whole = question("api", ns_t_a), part = whole, two = whole;
    expect(whole, true);
    for (part.size = 1; part.size < whole.size - NS_INT16SZ; part.size++)
        expect(part, false);
    two.bytes[5] = 2;
    expect(two, false);
}

static void a_segment_holds_only_whole_known_questions(UNUSED void **state)
{
    struct frame first = then((struct frame){0}, question("api", ns_t_a));
    struct frame both = then(first, question("api", ns_t_aaaa));
    assert_true(is_heard(SOCK_STREAM, both));
    assert_false(is_heard(SOCK_STREAM, then(first, question("example.com", ns_t_a))));
    assert_false(is_heard(SOCK_STREAM, then(both, question("example.com", ns_t_a))));
    both.size--;
    assert_false(is_heard(SOCK_STREAM, both));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_whole_container_names_pass, guard_resolver),
        cmocka_unit_test_setup(only_types_that_the_engine_answers_pass, guard_resolver),
        cmocka_unit_test_setup(a_message_holds_one_whole_question, guard_resolver),
        cmocka_unit_test_setup(a_segment_holds_only_whole_known_questions, guard_resolver),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
