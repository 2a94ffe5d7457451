#pragma once

// The fewest insertions, deletions, substitutions and swaps of neighbours that turn one word into
// the other, ignoring case. Only the start of a very long word counts.
unsigned spelling_distance(const char *a, const char *b);
