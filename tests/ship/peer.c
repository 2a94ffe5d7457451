// peer NAME LOG|- [ADDRESS...]
//
// From its first instruction, sends numbered datagrams to two ports of each address.
// Writes a line to LOG for each that it receives: the sender's name, the port and the number.
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PORT_COUNT 2
#define PAUSE_US 100000

static const int ports[PORT_COUNT] = {7001, 7000};

static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        err(1, "socket");
    return fd;
}

static int listen_on(int port)
{
    int fd = open_socket();
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)))
        err(1, "port %d", port);
    return fd;
}

static void send_round(int fd, const char *name, unsigned number, char **targets)
{
    for (; *targets; targets++) {
        for (int i = 0; i < PORT_COUNT; i++) {
            struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(ports[i])};
            if (inet_pton(AF_INET, *targets, &to.sin_addr) != 1)
                errx(1, "'%s' is no address", *targets);
            char line[64];
            (void)snprintf(line, sizeof(line), "%.32s %d %u\n", name, ports[i], number);
            // A refusal may show here, but only what arrives counts.
            (void)sendto(fd, line, strlen(line), 0, (struct sockaddr *)&to, sizeof(to));
        }
    }
}

static void record_arrivals(int fd, int log)
{
    char line[64];
    for (ssize_t size; (size = read(fd, line, sizeof(line))) > 0;)
        if (write(log, line, size) != size)
            err(1, "log");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: peer NAME LOG|- [ADDRESS...]");
    int listeners[PORT_COUNT], listener_count = 0, log = -1;
    if (strcmp(argv[2], "-") != 0) {
        for (; listener_count < PORT_COUNT; listener_count++)
            listeners[listener_count] = listen_on(ports[listener_count]);
        log = open(argv[2], O_WRONLY | O_CREAT | O_APPEND, 0644);
        if (log < 0)
            err(1, "%s", argv[2]);
    }

    // Rounds alternate between one lasting flow and new ones, which policy must judge afresh.
    int lasting = open_socket();
    for (unsigned number = 0;; number++) {
        int fresh = open_socket();
        send_round(number % 2 ? fresh : lasting, argv[1], number, &argv[3]);
        close(fresh);
        for (int i = 0; i < listener_count; i++)
            record_arrivals(listeners[i], log);
        usleep(PAUSE_US);
    }
}
