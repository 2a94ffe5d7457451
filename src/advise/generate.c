#include "advise/generate.h"

#include "advise/manifests.h"
#include "advise/object_names.h"
#include "advise/yaml_writer.h"
#include "base/text.h"

#define MAX_REVIEW_LINES 100
#define MAX_LEFTOVER_LINES 20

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

static void add_objects(struct output *output, struct manifests *manifests)
{
    const struct proposal *proposal = manifests->proposal;
    const struct cast *cast = &proposal->advice->cast;
    const char *namespace = NULL;
    VEC_EACH(each, cast->actors) {
        const struct actor *actor = *each;
        if (!advice_covers(proposal->advice, actor->namespace) ||
            !proposal->actors[actor->index].is_managed)
            continue;
        if (!namespace || !text_equal(namespace, actor->namespace))
            add_object(output, manifest_of_default_deny(manifests, actor->namespace));
        namespace = actor->namespace;
        add_object(output, manifest_of_policy(manifests, actor));
        add_object(output, manifest_of_grant(manifests, actor));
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
    listing_take_flows(&listing, cast, &proposal->portless,
                       "IN USE, but only a rule for all ports can allow this protocol");
    listing_take_flows(&listing, cast, &proposal->doubtful, NULL);
    if (listing.lines.count)
        buffer_text(text, "\nFor review: these were seen, and nothing below allows them.\n");
    listing_flush(&listing, text);
}

static bool allows_something(const struct object *object)
{
    if (object->kind != KIND_NETWORK_POLICY)
        return object->kind == KIND_GRANT;
    return object->policy.rules[INGRESS].count || object->policy.rules[EGRESS].count;
}

static bool may_overrule(const struct object *object)
{
    return object->kind == KIND_CLUSTER_POLICY && object->policy.tier == TIER_ADMIN;
}

static bool would_be_silenced(const struct object *object)
{
    return object->kind == KIND_CLUSTER_POLICY && object->policy.tier == TIER_BASELINE;
}

static void add_leftovers(struct buffer *text, const struct manifests *manifests,
                          bool (*is_listed)(const struct object *), const char *heading)
{
    const struct advice *advice = manifests->proposal->advice;
    uint32_t count = 0;
    VEC_EACH(each, advice->cast.world.objects) {
        const struct object *object = *each;
        if (!is_listed(object) ||
            (object->kind != KIND_CLUSTER_POLICY &&
             object_name_is_taken(&manifests->names, object->namespace ?: "", object->name)))
            continue;
        const char *namespace = object_subject(object)->namespace;
        if ((namespace && !advice_covers(advice, namespace)) || ++count > MAX_LEFTOVER_LINES)
            continue;
        if (count == 1)
            buffer_printf(text, "\n%s:\n", heading);
        AUTO_FREE char *title = object_title(object);
        AUTO_FREE char *line = xasprintf("  %s (%s:%u)", title, object->file, object->line);
        buffer_printable(text, line);
        buffer_text(text, "\n");
    }
    if (count > MAX_LEFTOVER_LINES)
        buffer_printf(text, "  and %u more; 'bastionctl get' lists all\n",
                      count - MAX_LEFTOVER_LINES);
}

static void add_preface(struct buffer *out, const struct manifests *manifests)
{
    struct proposal *proposal = manifests->proposal;
    struct buffer preface = {0};
    buffer_text(&preface, "Least-privilege policy for ");
    add_count(&preface, proposal->flows_allowed, "flow");
    buffer_text(&preface, " in use, seen in ");
    add_duration(&preface, proposal->advice->history->watched_seconds);
    buffer_text(&preface, " of watching.\n"
                          "What did not happen in that time will be refused. Rehearse it with\n"
                          "'bastionctl apply --dry-run -f FILE'.\n");
    add_review(&preface, proposal);
    // Policies add up, so least privilege is reached only once the others are gone.
    add_leftovers(&preface, manifests, allows_something,
                  "These stay in force, and add to what is allowed below");
    add_leftovers(&preface, manifests, may_overrule,
                  "These come first, and may allow or deny whatever is below");
    add_leftovers(&preface, manifests, would_be_silenced,
                  "These will no longer apply to the namespaces below");

    AUTO_FREE char *text = buffer_take(&preface);
    for (char *rest = text; rest && *rest;)
        yaml_add_comment(out, strsep(&rest, "\n"));
}

struct generated generate_policy(struct advice *advice, bool as_json, struct buffer *out)
{
    AUTO(proposal_free) struct proposal proposal;
    proposal_init(&proposal, advice);
    AUTO(manifests_close) struct manifests manifests = {&proposal, !as_json};
    AUTO(buffer_free) struct buffer objects = {0};
    add_objects(&(struct output){&objects, as_json}, &manifests);
    if (as_json)
        buffer_text(out, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[");
    else
        add_preface(out, &manifests);
    buffer_add(out, objects.bytes, objects.size);
    buffer_text(out, as_json ? "]}\n" : "");
    return (struct generated){proposal.flows_allowed, advice->flows.count - proposal.flows_allowed};
}
