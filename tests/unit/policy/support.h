#pragma once

#include "policy/reader.h"
#include "unit/base/unit.h"

// Four lines, so that the first line of a spec is line 5.
#define POLICY_HEAD                                                                                \
    "apiVersion: networking.k8s.io/v1\n"                                                           \
    "kind: NetworkPolicy\n"                                                                        \
    "metadata: {name: db, namespace: shop}\n"                                                      \
    "spec:\n"
#define GRANT_HEAD "apiVersion: bastion.dev/v1\nkind: Grant\nmetadata: {name: vpn}\nspec:\n"

#define AUTO_READING AUTO(reading_free) struct reading
#define AUTO_OBJECT AUTO(release_object) struct object

struct refusal_case {
    const char *text, *message;
};

void reading_free(struct reading *reading);
void release_object(struct object **object);

// The text is read as the file "p.yaml".
int read_bytes(const char *text, size_t size, struct reading *reading, struct error *error);
struct reading must_read(const char *text);
struct object *must_read_one(const char *text);
// The message must hold `message`.
void assert_refused(const char *text, const char *message);
// Each case's text follows `head`.
void assert_all_refused(const char *head, const struct refusal_case *cases, size_t count);
