// cmocka, and what the unit tests of several modules share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"

// cmocka has a macro of this name too.
#undef fail
#include <cmocka.h>

// As assert_true, but the static analyzer knows that the test ends here.
#define require(condition)                                                                         \
    ((condition) ? (void)0 : (_assert_true(0, #condition, __FILE__, __LINE__), abort()))

static inline void assert_ok(int err, const struct error *error)
{
    if (err) {
        fail_msg("%s", error->text);
        abort();
    }
}

static inline void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in '%s'", part, text);
}

// The same sequence on every machine, for a given start of `state`.
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}

#define RANDOM_ITEM(state, array) ((array)[random_below(state, ARRAY_SIZE(array))])
