// Ties a resource to the scope of its variable.
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointer)
#define AUTO_CLOSE AUTO(close_fd)

// Hands a pointer over, so that its cleanup does nothing.
#define MOVE(pointer)                                                                              \
    __extension__({                                                                                \
        typeof(pointer) moved_ = (pointer);                                                        \
        (pointer) = NULL;                                                                          \
        moved_;                                                                                    \
    })
#define MOVE_FD(fd) move_fd(&(fd))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED [[maybe_unused]]
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline void free_pointer(void *variable)
{
    free(*(void **)variable);
}

static inline int move_fd(int *fd)
{
    int moved = *fd;
    *fd = -1;
    return moved;
}

static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(move_fd(fd));
}
