// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The one way to drop a packet: it is counted, and the daemon is told.
#pragma once

#include "tally.h"

// For a packet that no flow counts. Returns whether it was counted.
VERIFIED_ONCE bool report(const struct work *work, enum refusal_reason reason)
{
    if (!work || reason == REFUSED_QUIETLY)
        return false;
    struct tally_key key;
    key_from_query(&key, work);
    key.reason = reason;
    key.enforced = reason && !work->settings.audit;
    const struct tally counts = {work->packet.protocol != IPPROTO_TCP || is_syn(&work->packet), 0,
                                 1, work->length};
    return add_tally(&key, &counts, TALLY_LAST_CHANCE);
}

// In audit mode the connection goes on as an allowed one, and is counted under that reason.
INLINE enum refusal_reason unless_auditing(struct work *work, enum refusal_reason reason)
{
    if (!reason || !work->settings.audit)
        return reason;
    work->query.audited = reason;
    return ALLOWED;
}

// TC_ACT_UNSPEC lets the link's other programs run.
INLINE int verdict(struct work *work, enum refusal_reason reason)
{
    if (!reason)
        return TC_ACT_UNSPEC;
    report(work, reason);
    return work->settings.audit ? TC_ACT_UNSPEC : TC_ACT_SHOT;
}
