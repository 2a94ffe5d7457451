// What bastionctl and bastiond say to each other on the control socket.
//
// A connection carries one request: a request_header, then `size` bytes of fields. A field is a
// field_header, `size` bytes of value and a NUL. Numbers are in the host's byte order.
//
// The reply is lines of JSON, each an object with one of these members:
//   {"row": {...}}               a piece of the answer, as `--json` shows it
//   {"text": SIZE}               SIZE bytes follow the line, ready for standard output
//   {"warning": "..."}           for standard error
//   {"exit": 2, "error": "..."}  the last line; `error` is optional
// The header and the last line keep their form in every version, so a mismatch can be reported.
// The strings of a row hold users' bytes as they are: the client makes them fit to show.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define DEFAULT_RUN_DIR "/run/bastion"
#define CONTROL_SOCKET_NAME "bastiond.sock"

#define PROTOCOL_MAGIC 0x4e545342U
#define PROTOCOL_VERSION 1U

// A policy file of the largest size fits.
#define REQUEST_MAX_MIB 20U
#define REQUEST_MAX_SIZE (REQUEST_MAX_MIB << 20)
#define REQUEST_MAX_FILES 65536U
#define REQUEST_MAX_ARGUMENTS 65U
#define REQUEST_MAX_WAIT_SECONDS 86400U
#define REQUEST_MAX_SINCE_SECONDS UINT32_MAX

struct request_header {
    uint32_t magic, version, size;
};

struct field_header {
    uint32_t tag, size;
};

// An unknown tag is refused, since ignoring one like FIELD_DRY_RUN would do harm.
enum field_tag {
    NO_FIELD,
    FIELD_VERB,
    FIELD_ARGUMENT, // repeats
    FIELD_NAMESPACE,
    FIELD_FILE_NAME, // repeats, each followed by its FIELD_FILE_TEXT
    FIELD_FILE_TEXT, // the only value that may hold NULs
    FIELD_WAIT_MS,   // in decimal
    FIELD_SINCE,     // seconds, in decimal
    FIELD_VERDICT,
    FIELD_FORMAT,
    // Flags, with an empty value.
    FIELD_DRY_RUN,
    FIELD_FOLLOW,
    FIELD_JSON,
    FIELD_DENIED,
    FIELD_GENERATE,
    FIELD_LIFT,
    FIELD_EXTERNAL,
};

enum exit_status {
    STATUS_YES,
    STATUS_NO,
    STATUS_BAD_INPUT,
    STATUS_NO_DAEMON,
};

// False if the path does not fit.
static inline bool control_address(const char *run_dir, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return (size_t)snprintf(address->sun_path, sizeof(address->sun_path), "%s/%s", run_dir,
                            CONTROL_SOCKET_NAME) < sizeof(address->sun_path);
}
