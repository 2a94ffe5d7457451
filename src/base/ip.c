#include "base/ip.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const struct ip any_v4 = {.bytes = {[10] = 0xff, [11] = 0xff}};

struct ip ip_from_bytes(int family, const void *bytes)
{
    struct ip ip = any_v4;
    size_t offset = family == AF_INET ? IP_V4_OFFSET : 0;
    memcpy(ip.bytes + offset, bytes, sizeof(ip.bytes) - offset);
    return ip;
}

bool ip_parse(const char *text, struct ip *ip)
{
    uint8_t bytes[sizeof(ip->bytes)];
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    if (inet_pton(family, text, bytes) != 1)
        return false;
    *ip = ip_from_bytes(family, bytes);
    return true;
}

// The C library goes through sprintf, which shows in a list of 100,000 flows.
static void write_v4(char *text, const uint8_t bytes[4])
{
    for (int i = 0; i < 4; i++) {
        if (bytes[i] >= 100)
            *text++ = (char)('0' + bytes[i] / 100);
        if (bytes[i] >= 10)
            *text++ = (char)('0' + bytes[i] / 10 % 10);
        *text++ = (char)('0' + bytes[i] % 10);
        *text++ = i < 3 ? '.' : '\0';
    }
}

struct address_text ip_text(const struct ip *ip)
{
    struct address_text out;
    if (ip_is_v4(ip))
        write_v4(out.text, ip->bytes + IP_V4_OFFSET);
    else
        inet_ntop(AF_INET6, ip->bytes, out.text, sizeof(out.text));
    return out;
}

// Half 0 holds the high bits.
static uint64_t half_of(const struct ip *ip, size_t half)
{
    uint64_t bits = 0;
    memcpy(&bits, ip->bytes + half * sizeof(bits), sizeof(bits));
    return be64toh(bits);
}

bool ip_is_v4(const struct ip *ip)
{
    return !half_of(ip, 0) && half_of(ip, 1) >> 32 == UINT16_MAX;
}

bool ip_is_unspecified(const struct ip *ip)
{
    return ip_equal(ip, &any_v4) || ip_equal(ip, &(struct ip){0});
}

bool ip_is_loopback(const struct ip *ip)
{
    return ip_is_v4(ip) ? ip->bytes[IP_V4_OFFSET] == 127
                        : ip_equal(ip, &(struct ip){.bytes[15] = 1});
}

bool ip_is_link_local_v6(const struct ip *ip)
{
    return ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

bool ip_equal(const struct ip *a, const struct ip *b)
{
    return half_of(a, 0) == half_of(b, 0) && half_of(a, 1) == half_of(b, 1);
}

bool ip_list_has(const ip_list *list, const struct ip *ip)
{
    VEC_EACH(item, *list)
        if (ip_equal(item, ip))
            return true;
    return false;
}

struct cidr cidr_make(struct ip ip, unsigned length)
{
    if (length < IP_BITS) {
        ip.bytes[length / 8] &= 0xff00 >> (length % 8);
        memset(ip.bytes + length / 8 + 1, 0, sizeof(ip.bytes) - length / 8 - 1);
    }
    return (struct cidr){.base = ip, .length = length};
}

bool cidr_parse(const char *text, struct cidr *cidr)
{
    const char *slash = strchr(text, '/');
    if (!slash)
        return false;
    AUTO_FREE char *address = xstrndup(text, slash - text);
    unsigned offset = strchr(address, ':') ? 0 : IP_V4_PREFIX_BITS;
    struct ip ip;
    unsigned long length = 0;
    if (!ip_parse(address, &ip) || !text_to_number(slash + 1, IP_BITS - offset, &length))
        return false;
    *cidr = cidr_make(ip, offset + length);
    return true;
}

struct address_text cidr_text(const struct cidr *cidr)
{
    struct address_text out = ip_text(&cidr->base);
    size_t used = strlen(out.text);
    snprintf(out.text + used, sizeof(out.text) - used, "/%u",
             cidr->length - (ip_is_v4(&cidr->base) ? IP_V4_PREFIX_BITS : 0));
    return out;
}

bool cidr_contains(const struct cidr *cidr, const struct ip *ip)
{
    uint64_t high = half_of(&cidr->base, 0) ^ half_of(ip, 0);
    uint64_t low = half_of(&cidr->base, 1) ^ half_of(ip, 1);
    unsigned shared_bits = IP_BITS;
    if (high || low)
        shared_bits = high ? __builtin_clzll(high) : IP_BITS / 2 + __builtin_clzll(low);
    return shared_bits >= cidr->length && ip_is_v4(&cidr->base) == ip_is_v4(ip);
}

bool cidr_covers(const struct cidr *outer, const struct cidr *inner)
{
    return outer->length <= inner->length && cidr_contains(outer, &inner->base);
}

bool mac_parse(const char *text, struct mac *mac)
{
    struct mac parsed;
    for (size_t i = 0; i < sizeof(parsed.bytes); i++, text += 3) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]) ||
            text[2] != (i + 1 < sizeof(parsed.bytes) ? ':' : '\0'))
            return false;
        parsed.bytes[i] = strtoul(text, NULL, 16);
    }
    *mac = parsed;
    return true;
}

struct address_text mac_text(const struct mac *mac)
{
    struct address_text out;
    const uint8_t *b = mac->bytes;
    snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3],
             b[4], b[5]);
    return out;
}

bool mac_equal(const struct mac *a, const struct mac *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}
