// The benchmark's load generator. Each end runs in a container of its own.
//
//   load serve CPU PORT
//   load drive CPU PORT ADDRESS CONTROL_SOCKET
//
// The driver reads lines of "WORKLOAD SECONDS" from the control socket, and answers each with
// "COUNT SECONDS". Every call blocks and none has a timeout, so that little but the path is timed.
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    MESSAGE_SIZE = 64,
    CHUNK_SIZE = 128 * 1024,
    WORKLOAD_COUNT = 4
};

struct workload {
    const char *name;
    int type;
    int port_offset;
    void (*serve)(int fd);
    uint64_t (*drive)(const struct workload *self, double deadline);
};

static struct sockaddr_in server = {.sin_family = AF_INET};
static char buffer[CHUNK_SIZE];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int check(int result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static void enable(int fd, int level, int option)
{
    check(setsockopt(fd, level, option, &(int){1}, sizeof(int)), "setsockopt");
}

// Opens the workload's socket, and binds or connects it to the server's address.
static int open_socket(const struct workload *workload, bool serving)
{
    struct sockaddr_in address = server;
    address.sin_port = htons(ntohs(server.sin_port) + workload->port_offset);
    int fd = check(socket(AF_INET, workload->type, 0), "socket");
    if (serving)
        check(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
    else
        check(connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
    return fd;
}

static bool echo_once(int fd)
{
    return recv(fd, buffer, MESSAGE_SIZE, MSG_WAITALL) == MESSAGE_SIZE &&
           send(fd, buffer, MESSAGE_SIZE, MSG_NOSIGNAL) == MESSAGE_SIZE;
}

static void serve_messages(int fd)
{
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    while (echo_once(fd))
        ;
}

static void serve_one_message(int fd)
{
    echo_once(fd);
}

static void serve_stream(int fd)
{
    while (recv(fd, buffer, CHUNK_SIZE, 0) > 0)
        ;
}

static void serve_datagram(int fd)
{
    struct sockaddr_in client;
    socklen_t size = sizeof(client);
    if (recvfrom(fd, buffer, MESSAGE_SIZE, 0, (struct sockaddr *)&client, &size) > 0)
        sendto(fd, buffer, MESSAGE_SIZE, 0, (struct sockaddr *)&client, size);
}

static void round_trip(int fd)
{
    check((int)send(fd, buffer, MESSAGE_SIZE, MSG_NOSIGNAL), "send");
    if (check((int)recv(fd, buffer, MESSAGE_SIZE, MSG_WAITALL), "recv") != MESSAGE_SIZE)
        errx(1, "the server's answer was cut short");
}

static void close_after_server(int fd)
{
    check((int)recv(fd, buffer, 1, 0), "recv");
    close(fd);
}

static uint64_t drive_round_trips(const struct workload *self, double deadline)
{
    uint64_t count = 0;
    int fd = open_socket(self, false);
    if (self->type == SOCK_STREAM)
        enable(fd, IPPROTO_TCP, TCP_NODELAY);
    for (; now() < deadline; count++)
        round_trip(fd);
    close(fd);
    return count;
}

// The server closes first, so TIME_WAIT does not use up the client's ports.
static uint64_t drive_connections(const struct workload *self, double deadline)
{
    uint64_t count = 0;
    for (; now() < deadline; count++) {
        int fd = open_socket(self, false);
        round_trip(fd);
        close_after_server(fd);
    }
    return count;
}

// Counts bits, and returns only once the server has read them all.
static uint64_t drive_stream(const struct workload *self, double deadline)
{
    uint64_t bytes = 0;
    int fd = open_socket(self, false);
    while (now() < deadline)
        bytes += check((int)send(fd, buffer, CHUNK_SIZE, MSG_NOSIGNAL), "send");
    check(shutdown(fd, SHUT_WR), "shutdown");
    close_after_server(fd);
    return bytes * 8;
}

static struct workload workloads[WORKLOAD_COUNT] = {
    {"tcp", SOCK_STREAM, 0, serve_messages, drive_round_trips},
    {"udp", SOCK_DGRAM, 0, serve_datagram, drive_round_trips},
    {"connect", SOCK_STREAM, 1, serve_one_message, drive_connections},
    {"stream", SOCK_STREAM, 2, serve_stream, drive_stream},
};

// One workload runs at a time, so the threads can share the buffer.
static void *serve(void *argument)
{
    const struct workload *workload = argument;
    int fd = open_socket(workload, true);
    while (workload->type == SOCK_DGRAM)
        workload->serve(fd);
    check(listen(fd, SOMAXCONN), "listen");
    for (;;) {
        int connection = check(accept(fd, NULL, NULL), "accept");
        workload->serve(connection);
        close(connection);
    }
    return NULL;
}

static void serve_all(void)
{
    pthread_t thread;
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        if (pthread_create(&thread, NULL, serve, &workloads[i]))
            errx(1, "can't start a thread");
    pthread_join(thread, NULL);
}

static const struct workload *find_workload(const char *name)
{
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    errx(2, "no workload is named '%s'", name);
}

static void obey(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int fd = check(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
    check(connect(fd, (struct sockaddr *)&address, sizeof(address)), path);
    check(dup2(fd, STDIN_FILENO), "dup2");

    char name[16], seconds[32];
    while (scanf("%15s %31s", name, seconds) == 2) {
        const struct workload *workload = find_workload(name);
        double start = now();
        uint64_t count = workload->drive(workload, start + strtod(seconds, NULL));
        dprintf(fd, "%llu %.9f\n", (unsigned long long)count, now() - start);
    }
}

static void pin(long cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    check(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

int main(int argc, char **argv)
{
    bool serving = argc == 4 && strcmp(argv[1], "serve") == 0;
    bool driving = argc == 6 && strcmp(argv[1], "drive") == 0;
    if (!serving && !(driving && inet_pton(AF_INET, argv[4], &server.sin_addr) == 1))
        errx(2, "usage: load serve CPU PORT | load drive CPU PORT ADDRESS CONTROL_SOCKET");

    pin(strtol(argv[2], NULL, 10));
    server.sin_port = htons(strtol(argv[3], NULL, 10));
    if (serving)
        serve_all();
    else
        obey(argv[5]);
    return 0;
}
