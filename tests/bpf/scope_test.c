// Which unknown cgroups are closed, in a parent that containers share with the host's services.

#include <netinet/in.h>
#include <stdio.h>
#include <sys/stat.h>

#include "bpf/shop.h"
#include "datapath/cgroup_hooks.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void join(const char *cgroup)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", cgroup);
    FILE *file = fopen(path, "we");
    require(file);
    assert_true(fputs("0", file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static bool can_talk_in(const char *parent, const char *name)
{
    AUTO_FREE char *cgroup = xasprintf("%s/%s", parent, name);
    AUTO_FREE char *home = xasprintf("%s/main", getenv("LAB_CGROUP"));
    assert_int_equal(mkdir(cgroup, 0755), 0);
    join(cgroup);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    join(home);
    struct sockaddr_in own = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(own);
    const struct timeval patience = {.tv_usec = 300000};
    assert_int_equal(bind(fd, (struct sockaddr *)&own, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&own, &size), 0);
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), 0);
    char byte = 0;
    assert_int_equal(sendto(fd, &byte, 1, 0, (struct sockaddr *)&own, size), 1);
    return recv(fd, &byte, 1, 0) == 1;
}

static void only_a_containers_scope_is_closed(UNUSED void **state)
{
    AUTO_FREE char *slice = xasprintf("%s/shared.slice", getenv("LAB_CGROUP"));
    struct stat status;
    assert_int_equal(mkdir(slice, 0755), 0);
    assert_int_equal(stat(slice, &status), 0);
    assert_true(can_talk_in(slice, "docker-" ID ".scope"));

    struct cgroup_parent parent = {{slice, status.st_ino}};
    struct cgroup_hooks hooks = {&rig.kernel};
    cgroup_hooks_update(&hooks, &(struct inventory){.cgroup_parents = {&parent, 1}}, true);
    assert_false(cgroup_hooks_have_failures(&hooks));
    assert_false(can_talk_in(slice, "docker-" ID ".scope/inner"));
    assert_false(can_talk_in(slice, "libpod-" ID ".scope"));
    assert_false(can_talk_in(slice, "libpod-" ID ".scope/container"));
    assert_true(can_talk_in(slice, "libpod-conmon-" ID ".scope"));
    assert_true(can_talk_in(slice, "docker-compose@shop.service"));
    assert_true(can_talk_in(slice, "ssh.service"));
    cgroup_hooks_free(&hooks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {shop_test(only_a_containers_scope_is_closed)};
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
