#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void set(struct error *error, const char *format,
                                                      va_list arguments)
{
    struct error written;
    vsnprintf(written.text, sizeof(written.text), format, arguments);
    *error = written;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(error, format, arguments);
    va_end(arguments);
}

int fail_system(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(error, format, arguments);
    va_end(arguments);
    return fail(error, code, "%s: %s", error->text, strerror(-code));
}
