#include "policy/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WORD 48

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned spelling_distance(const char *a, const char *b)
{
    unsigned rows = strnlen(a, MAX_WORD), columns = strnlen(b, MAX_WORD);
    unsigned cost[MAX_WORD + 1][MAX_WORD + 1] = {0};
    for (unsigned i = 0; i <= MAX_WORD; i++)
        cost[i][0] = cost[0][i] = i;
    for (unsigned i = 1; i <= rows; i++) {
        for (unsigned j = 1; j <= columns; j++) {
            unsigned best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}
