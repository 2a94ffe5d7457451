#include "observe/flow_text.h"

#include <linux/if_ether.h>
#include <stdio.h>
#include <time.h>

#include "model/ports.h"

static const struct {
    const char *word, *hint;
} meanings[REFUSAL_REASON_COUNT] = {
    [ALLOWED] = {"", ""},
    [REFUSED_QUIETLY] = {"", ""},
    [REFUSED_SOURCE_MAC] = {"spoof", "not its MAC; a Grant's sourceMACs allows it"},
    [REFUSED_SOURCE_ADDRESS] = {"spoof", "not its address; a Grant's sourceRanges allows it"},
    [REFUSED_VLAN] = {"spoof", "a VLAN tag; a Grant's vlans allows it"},
    [REFUSED_MALFORMED] = {"spoof", "not plain IP or ARP; only a Grant's unmanaged allows it"},
    [REFUSED_DHCP_CLIENT] = {"spoof", "a DHCP request; a Grant's dhcp: client allows it"},
    [REFUSED_DHCP_SERVER] = {"spoof", "a DHCP offer; a Grant's dhcp: server allows it"},
    [REFUSED_ROUTER] = {"spoof", "a router's message; a Grant's routerAdvertisements allows it"},
    [REFUSED_DISCOVERY] = {"discovery",
                           "policy lets them exchange nothing; add a rule, or a Grant's unmanaged"},
    [REFUSED_HOST] = {"host", "a service of the host; a Grant's hostPorts allows it"},
    [REFUSED_METADATA] = {"host", "the metadata address; a Grant's cloudMetadata allows it"},
    [REFUSED_INJECT] = {"inject", "it is in another's name, or went round its link's hook"},
    [REFUSED_EGRESS] = {"policy", "the client's egress policy refuses it"},
    [REFUSED_INGRESS] = {"policy", "the server's ingress policy refuses it"},
    [REFUSED_OUTSIDE_NAME] =
        {"policy", "an outside name; egress policy refuses its DNS servers on UDP port 53"},
    [REFUSED_QUARANTINE] = {"quarantine", "'bastionctl quarantine --lift' ends that"},
};

const char *flow_verdict(const struct flow_name *name)
{
    if (name->reason == ALLOWED)
        return "allow";
    return name->enforced ? "deny" : "would-deny";
}

const char *refusal_word(enum refusal_reason reason)
{
    return meanings[reason].word;
}

const char *flow_hint(const struct flow_record *record)
{
    if (record->name.folded & FOLDED_PORT)
        return "the sum of many rows, as of a scan";
    if (record->name.reason == ALLOWED && record->name.folded & FOLDED_NAME)
        return FLOW_NAMELESS;
    if (record->name.reason == ALLOWED && !flow_is_in_use(record))
        return "nobody answered";
    return meanings[record->name.reason].hint;
}

struct address_text flow_protocol(const struct flow_name *name)
{
    struct address_text result;
    const char *known = name->ethertype == ETH_P_IP ? protocol_name(name->protocol) : NULL;
    if (name->folded & FOLDED_PORT)
        known = FLOW_ANY;
    else if (name->ethertype == ETH_P_ARP)
        known = "ARP";
    if (known)
        memccpy(result.text, known, '\0', sizeof(result.text));
    else if (name->ethertype == ETH_P_IP)
        snprintf(result.text, sizeof(result.text), "IP-%u", name->protocol);
    else
        snprintf(result.text, sizeof(result.text), "ethertype-%04x", name->ethertype);
    return result;
}

int flow_add_peer(struct buffer *out, const struct flow_name *name, enum flow_role role)
{
    const struct flow_peer *peer = flow_peer(name, role);
    if (peer->party) {
        buffer_text(out, peer->party->printable_title);
        return peer->party->title_width;
    }
    size_t start = out->size;
    if (name->folded & role)
        buffer_text(out, FLOW_ANY);
    else
        buffer_text(out, ip_text(&peer->address).text);
    return (int)(out->size - start);
}

static void add_json_peer(struct buffer *out, const struct flow_name *name, enum flow_role role)
{
    const struct party *party = flow_peer(name, role)->party;
    if (party) {
        buffer_text(out, party->json_title);
        return;
    }
    buffer_text(out, "\"");
    flow_add_peer(out, name, role);
    buffer_text(out, "\"");
}

void flow_add_json_name(struct buffer *out, const struct flow_name *name)
{
    buffer_text(out, "\"from\":");
    add_json_peer(out, name, FLOW_FROM);
    buffer_text(out, ",\"to\":");
    add_json_peer(out, name, FLOW_TO);
    buffer_text(out, ",\"protocol\":\"");
    buffer_text(out, flow_protocol(name).text);
    buffer_text(out, "\",\"port\":");
    buffer_number(out, name->port);
}

static void add_two_digits(struct buffer *out, unsigned number, char after)
{
    buffer_add(out, (char[]){(char)('0' + number / 10), (char)('0' + number % 10), after}, 3);
}

// The C library takes longer over the date than all the rest of a row does.
void flow_add_time(struct buffer *out, uint32_t unix_time)
{
    static struct {
        uint32_t day;
        char text[sizeof("2000-01-01T")];
    } dates[64];
    uint32_t day = unix_time / 86400, second = unix_time % 86400;
    typeof(dates + 0) date = &dates[day % ARRAY_SIZE(dates)];
    if (date->day != day || !date->text[0]) {
        date->day = day;
        (void)strftime(date->text, sizeof(date->text), "%FT",
                       gmtime_r(&(time_t){unix_time}, &(struct tm){0}));
    }
    buffer_text(out, date->text);
    add_two_digits(out, second / 3600, ':');
    add_two_digits(out, second / 60 % 60, ':');
    add_two_digits(out, second % 60, 'Z');
}

void flow_add_json_counts(struct buffer *out, const struct flow_record *record)
{
    buffer_text(out, ",\"connections\":");
    buffer_number(out, record->counts.connections);
    buffer_text(out, ",\"answered\":");
    buffer_number(out, record->counts.answered);
    buffer_text(out, ",\"packets\":");
    buffer_number(out, record->counts.packets);
    buffer_text(out, ",\"bytes\":");
    buffer_number(out, record->counts.bytes);
    buffer_text(out, ",\"firstSeen\":\"");
    flow_add_time(out, record->first_seen);
    buffer_text(out, "\",\"lastSeen\":\"");
    flow_add_time(out, record->last_seen);
    buffer_text(out, "\"");
}
