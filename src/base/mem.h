// Allocation that ends the process on failure: enforcement lives in the kernel and outlasts it.
#pragma once

#include <stddef.h>

#include "base/scope.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *pointer, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF(1) char *xasprintf(const char *format, ...);
// For what a library allocated.
NEVER_NULL void *must_allocate(void *pointer);

// Gives it back to the system, which glibc is slow to do by itself.
void return_free_memory(void);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
