// Lets libraries that Debian built for glibc load under musl, which lacks _FORTIFY_SOURCE's
// entry points. These do the work without the checks.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define CHECKED(type, name, ...)                                                                   \
    type checked_##name(__VA_ARGS__) __asm__("__" #name "_chk");                                   \
    type checked_##name(__VA_ARGS__)

#define RETURN_WITH_ARGUMENTS(call)                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int result = call;                                                                             \
    va_end(arguments);                                                                             \
    return result

// NOLINTBEGIN(*-unused-parameter*,*-format-*): glibc sets these signatures
CHECKED(int, vsnprintf, char *text, size_t size, int level, size_t room, const char *format,
        va_list arguments)
{
    return vsnprintf(text, size, format, arguments);
}

CHECKED(int, snprintf, char *text, size_t size, int level, size_t room, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vsnprintf(text, size, format, arguments));
}

CHECKED(int, sprintf, char *text, int level, size_t room, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vsprintf(text, format, arguments));
}

CHECKED(int, fprintf, FILE *stream, int level, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vfprintf(stream, format, arguments));
}

CHECKED(int, printf, int level, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vprintf(format, arguments));
}

CHECKED(ssize_t, read, int fd, void *buffer, size_t size)
{
    return read(fd, buffer, size);
}

CHECKED(void, longjmp, jmp_buf place, int value)
{
    longjmp(place, value);
}
// NOLINTEND(*-unused-parameter*,*-format-*)
