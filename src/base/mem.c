#include "base/mem.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *must_allocate(void *pointer)
{
    if (!pointer) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void *xcalloc(size_t count, size_t size)
{
    return must_allocate(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *pointer, size_t count, size_t size)
{
    return must_allocate(reallocarray(pointer, count ? count : 1, size));
}

void *xmemdup(const void *data, size_t size)
{
    void *copy = xcalloc(1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
    return must_allocate(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must_allocate(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_allocate(length < 0 ? NULL : text);
}

void return_free_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
