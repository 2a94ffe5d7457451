// A container's program that sends from its first instruction.
//
//   eager TOKEN PATIENCE_MS ALLOWED_PORT FORBIDDEN_PORT ADDRESS...
//
// It sends TOKEN, in one datagram that is never repeated, to both ports of each address, and
// connects to the first address. It prints how many echoes came from the allowed port, the
// milliseconds until it was connected or -1, and how many datagrams came that nobody asked for.
#include <err.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_ADDRESS = 5,
    MAX_ADDRESSES = 8,
    LINGER_US = 20000
};

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// A refusal is no error here. It shows as silence.
static int dial(const char *address, const char *port, int type, const char *message)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *peer = NULL;
    if (getaddrinfo(address, port, &hints, &peer))
        errx(2, "bad address %s or port %s", address, port);
    int fd = socket(peer->ai_family, type | SOCK_NONBLOCK, 0);
    if (fd < 0)
        err(2, "socket");
    if (connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 && message)
        send(fd, message, strlen(message), 0);
    freeaddrinfo(peer);
    return fd;
}

static bool becomes_ready(int fd, short event, double deadline)
{
    struct pollfd watched = {.fd = fd, .events = event};
    double left = deadline - now_ms();
    return poll(&watched, 1, left > 0 ? (int)left : 0) == 1 && watched.revents == event;
}

// The namespace has counted them since before this program began.
static long datagrams_to_closed_ports(void)
{
    char line[1024];
    long count = 0;
    FILE *v4 = fopen("/proc/net/snmp", "re"), *v6 = fopen("/proc/net/snmp6", "re");
    if (!v4 || !v6)
        err(2, "/proc/net");
    while (fgets(line, sizeof(line), v4) || fgets(line, sizeof(line), v6)) {
        const char *second = NULL;
        if (strncmp(line, "Udp: ", strlen("Udp: ")) == 0)
            second = strchr(line + strlen("Udp: "), ' ');
        else if (strncmp(line, "Udp6NoPorts", strlen("Udp6NoPorts")) == 0)
            second = line + strlen("Udp6NoPorts");
        count += second ? strtol(second, NULL, 10) : 0;
    }
    fclose(v4);
    fclose(v6);
    return count;
}

int main(int argc, char **argv)
{
    int count = argc - FIRST_ADDRESS;
    if (count < 1 || count > MAX_ADDRESSES)
        errx(2, "usage: eager TOKEN PATIENCE_MS ALLOWED_PORT FORBIDDEN_PORT ADDRESS...");
    const char *token = argv[1], *allowed = argv[3], *forbidden = argv[4];
    double began = now_ms(), deadline = began + strtod(argv[2], NULL);
    int flows[MAX_ADDRESSES];
    for (int i = 0; i < count; i++) {
        dial(argv[FIRST_ADDRESS + i], forbidden, SOCK_DGRAM, token);
        flows[i] = dial(argv[FIRST_ADDRESS + i], allowed, SOCK_DGRAM, token);
    }
    int connection = dial(argv[FIRST_ADDRESS], allowed, SOCK_STREAM, NULL);
    double connect_ms = becomes_ready(connection, POLLOUT, deadline) ? now_ms() - began : -1;

    int echoes = 0;
    for (int i = 0; i < count; i++)
        echoes += becomes_ready(flows[i], POLLIN, deadline);
    usleep(LINGER_US);
    printf("%d %.3f %ld\n", echoes, connect_ms, datagrams_to_closed_ports());
    return 0;
}
