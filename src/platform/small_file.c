#include "platform/small_file.h"

#include <fcntl.h>

#include "base/mem.h"

#define FILE_LIMIT 65536

char *small_file_text(const char *path, size_t *size)
{
    char *text = xreallocarray(NULL, FILE_LIMIT + 1, 1);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t length = fd < 0 ? 0 : read(fd, text, FILE_LIMIT);
    length = length < 0 ? 0 : length;
    text[length] = '\0';
    if (size)
        *size = length;
    return text;
}

cJSON *small_file_json(const char *path)
{
    AUTO_FREE char *text = small_file_text(path, NULL);
    return cJSON_Parse(text);
}
