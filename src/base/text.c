#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/mem.h"

#define REPLACEMENT_CHARACTER 0xfffd

static bool steers_display(wchar_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

// Names and labels are UTF-8, whatever the user's locale. Returns the locale to go back to.
static locale_t use_utf8(void)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return uselocale(utf8);
}

unsigned text_next_character(const char **text)
{
    locale_t previous = use_utf8();
    wchar_t character = 0;
    size_t left = strnlen(*text, 4), size = mbrtowc(&character, *text, left, &(mbstate_t){0});
    bool valid = size <= left && character <= 0x10ffff;
    *text += valid ? size : 1;
    uselocale(previous);
    return valid ? character : REPLACEMENT_CHARACTER;
}

int text_width(const char *text)
{
    locale_t previous = use_utf8();
    int total = 0;
    while (*text) {
        int width = wcwidth((wchar_t)text_next_character(&text));
        total += width < 0 ? 1 : width;
    }
    uselocale(previous);
    return total;
}

char *text_printable(const char *text)
{
    locale_t previous = use_utf8();

    size_t left = strlen(text);
    char *printable = xcalloc(left + 1, sizeof("\\xNN") - 1), *end = printable;
    while (left) {
        wchar_t c = 0;
        size_t size = mbrtowc(&c, text, left, &(mbstate_t){0});
        if (size > left || steers_display(c)) {
            size = 1;
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        } else {
            end = mempcpy(end, text, size);
        }
        text += size;
        left -= size;
    }
    uselocale(previous);
    return printable;
}

bool text_to_number(const char *text, unsigned long max, unsigned long *number)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    unsigned long value = strtoul(text, NULL, 10);
    if (errno || value > max)
        return false;
    *number = value;
    return true;
}

bool text_to_amount(const char *text, const char *units, const unsigned long *factors,
                    unsigned long max, unsigned long *amount)
{
    size_t length = strlen(text);
    const char *unit = length ? strchr(units, text[length - 1]) : NULL;
    unsigned long factor = unit ? factors[unit - units] : 1;
    AUTO_FREE char *digits = xstrndup(text, length - !!unit);
    if (!text_to_number(digits, max / factor, amount))
        return false;
    *amount *= factor;
    return true;
}
