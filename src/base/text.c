#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/mem.h"

static bool steers_display(wchar_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);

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
