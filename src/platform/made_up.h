// Numbers that stand for an ifindex where the host has no interface. Each kind has its own range.
#pragma once

#include <stdint.h>

unsigned made_up_for_cgroup(uint64_t id);
// These two are hashes of a word and a number, and so may meet.
unsigned made_up_for_link(const char *word, unsigned number);
unsigned made_up_for_bridge(const char *word, unsigned number);
