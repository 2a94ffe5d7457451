// In C23, <libgen.h> contradicts the <string.h> of musl before 1.2.5.
#pragma once

char *dirname(char *path);
