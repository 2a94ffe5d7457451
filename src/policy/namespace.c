// Namespace, of which only the labels matter.
#include "policy/kinds.h"
#include "policy/parts.h"

int read_namespace(const struct origin *origin, const struct node *document, struct object *object)
{
    const struct node *labels = node_member(node_member(document, "metadata"), "labels");
    int err = READ_FIELDS(origin, node_member(document, "spec"), "spec", {"finalizers", NULL});
    return err ? err : read_labels(origin, labels, &object->namespace_labels);
}
