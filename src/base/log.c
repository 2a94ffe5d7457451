#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void log_line(const char *level, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);

    AUTO_FREE char *printable = text_printable(line);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, level, printable);
}
