#include "unit/control/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"

struct mock_daemon *mock;
struct run ran = {.out_fd = -1, .err_fd = -1};
static char *last_value;

static void forget_run(void)
{
    if (ran.status == -1) {
        kill(ran.pid, SIGKILL);
        waitpid(ran.pid, NULL, 0);
    }
    close_fd(&ran.out_fd);
    close_fd(&ran.err_fd);
    free(ran.out);
    free(ran.err);
    cJSON_Delete(ran.json);
    free(MOVE(last_value));
    ran = (struct run){.out_fd = -1, .err_fd = -1};
}

int start_mock(UNUSED void **state)
{
    mock = mock_daemon_new();
    return chdir(mock->folder) || setenv("BASTION_RUN_DIR", mock->run_dir, 1);
}

int stop_mock(UNUSED void **state)
{
    forget_run();
    mock_daemon_free(MOVE(mock));
    return chdir("/");
}

void ctl_start(const char *words)
{
    forget_run();
    ran.out_fd = memfd_create("out", MFD_CLOEXEC);
    ran.err_fd = memfd_create("err", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ran.out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ran.err_fd, STDERR_FILENO);
    AUTO_FREE char *script = xasprintf("exec \"$0\" %s", words);
    char *argv[] = {"sh", "-c", script, BASTIONCTL, NULL};
    assert_int_equal(posix_spawnp(&ran.pid, "sh", &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    ran.status = -1;
    ran.out = xstrdup("");
    ran.err = xstrdup("");
}

static void reread(int fd, char **text)
{
    struct stat file;
    assert_int_equal(fstat(fd, &file), 0);
    free(*text);
    *text = xcalloc(1, file.st_size + 1);
    assert_int_equal(pread(fd, *text, file.st_size, 0), file.st_size);
}

bool ctl_poll(void)
{
    int status = 0;
    if (ran.status == -1 && waitpid(ran.pid, &status, WNOHANG) > 0)
        ran.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    reread(ran.out_fd, &ran.out);
    reread(ran.err_fd, &ran.err);
    return ran.status != -1;
}

int ctl_finish(void)
{
    RUN_UNTIL(ctl_poll());
    // A sanitizer's exit status could pass for "no".
    if (strstr(ran.err, "Sanitizer") || strstr(ran.err, "runtime error"))
        assert_string_equal(ran.err, "");
    ran.json = cJSON_ParseWithOpts(ran.out, NULL, true);
    return ran.status;
}

int ctl(const char *words)
{
    ctl_start(words);
    return ctl_finish();
}

const char *json_at(const char *path)
{
    assert_non_null(ran.json);
    AUTO_FREE char *steps = xstrdup(path);
    const cJSON *value = ran.json;
    for (char *rest = NULL, *step = strtok_r(steps, ".", &rest); step;
         step = strtok_r(NULL, ".", &rest)) {
        unsigned long index = 0;
        value = text_to_number(step, UINT16_MAX, &index)
                    ? cJSON_GetArrayItem(value, (int)index)
                    : cJSON_GetObjectItemCaseSensitive(value, step);
    }
    free(last_value);
    last_value = cJSON_PrintUnformatted(value);
    return last_value ? last_value : "";
}

void write_bytes(const char *name, const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
}

void write_file(const char *name, const char *text)
{
    write_bytes(name, text, strlen(text));
}

static void append(byte_list *wire, const void *bytes, size_t size)
{
    wire->items = xreallocarray(wire->items, wire->count + size, 1);
    memcpy(wire->items + wire->count, bytes, size);
    wire->capacity = wire->count += size;
}

void wire_add(byte_list *wire, uint32_t tag, const void *value, size_t size)
{
    struct request_header header = {PROTOCOL_MAGIC, PROTOCOL_VERSION};
    if (!wire->count)
        append(wire, &header, sizeof(header));
    append(wire, &(struct field_header){tag, size}, sizeof(struct field_header));
    append(wire, value, size);
    append(wire, "", 1);
    header.size = wire->count - sizeof(header);
    memcpy(wire->items, &header, sizeof(header));
}

void wire_add_text(byte_list *wire, uint32_t tag, const char *text)
{
    wire_add(wire, tag, text, strlen(text));
}
