#include "advise/generate.h"

#include "advise/manifests.h"
#include "advise/yaml_writer.h"
#include "base/text.h"

#define MAX_REVIEW_LINES 100

struct output {
    struct buffer *out;
    bool is_json;
    uint32_t count;
};

// Takes the object over, if there is one.
static void add_object(struct output *output, cJSON *object)
{
    if (!object)
        return;
    if (output->is_json) {
        AUTO_FREE char *text = must_allocate(cJSON_PrintUnformatted(object));
        buffer_text(output->out, output->count ? ",\n" : "\n");
        buffer_ascii_json(output->out, text);
    } else {
        buffer_text(output->out, "---\n");
        yaml_add_mapping(output->out, object);
    }
    output->count++;
    cJSON_Delete(object);
}

static void add_objects(struct output *output, struct proposal *proposal)
{
    struct cast *cast = &proposal->advice->cast;
    AUTO(manifests_free) struct manifests manifests = {proposal, !output->is_json};
    const char *namespace = NULL;
    VEC_EACH(each, cast->actors) {
        const struct actor *actor = *each;
        if (!advice_covers(proposal->advice, actor->namespace) ||
            judge_rights(&cast->judge, actor->replicas.items[0])->unmanaged)
            continue;
        if (!namespace || !text_equal(namespace, actor->namespace))
            add_object(output, manifest_of_default_deny(&manifests, actor->namespace));
        namespace = actor->namespace;
        add_object(output, manifest_of_policy(&manifests, actor));
        add_object(output, manifest_of_grant(&manifests, actor));
    }
}

static void add_review(struct buffer *text, struct proposal *proposal)
{
    const struct cast *cast = &proposal->advice->cast;
    struct listing listing = {MAX_REVIEW_LINES};
    listing_take_flows(&listing, cast, &proposal->unselectable,
                       "IN USE, but no lasting label tells one end from other workloads");
    listing_take_flows(&listing, cast, &proposal->among_workloads,
                       "IN USE, by too many addresses on a subnet that workloads share");
    listing_take_flows(&listing, cast, &proposal->doubtful, NULL);
    if (listing.lines.count)
        buffer_text(text, "\nFor review: these were seen, and nothing below allows them.\n");
    listing_flush(&listing, text);
}

static void add_preface(struct buffer *out, struct proposal *proposal)
{
    struct buffer preface = {0};
    buffer_text(&preface, "Least-privilege policy for ");
    add_count(&preface, proposal->flows_allowed, "flow");
    buffer_text(&preface, " in use, seen in ");
    add_duration(&preface, proposal->advice->history->watched_seconds);
    buffer_text(&preface, " of watching.\n"
                          "What did not happen in that time will be refused. Rehearse it with\n"
                          "'bastionctl apply --dry-run -f FILE'.\n");
    add_review(&preface, proposal);

    AUTO_FREE char *text = buffer_take(&preface);
    for (char *rest = text; rest && *rest;)
        yaml_add_comment(out, strsep(&rest, "\n"));
}

struct generated generate_policy(struct advice *advice, bool as_json, struct buffer *out)
{
    AUTO(proposal_free) struct proposal proposal;
    proposal_init(&proposal, advice);
    if (as_json)
        buffer_text(out, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[");
    else
        add_preface(out, &proposal);
    add_objects(&(struct output){out, as_json}, &proposal);
    buffer_text(out, as_json ? "]}\n" : "");
    return (struct generated){proposal.flows_allowed, advice->flows.count - proposal.flows_allowed};
}
