#include "control/http_answer.h"

#include "base/text.h"

static void add_head(struct buffer *answer, const char *status, const char *type, size_t size)
{
    buffer_printf(answer,
                  "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nAllow: GET, HEAD\r\n"
                  "Connection: close\r\n\r\n",
                  status, type, size);
}

static void refuse(struct buffer *answer, const char *status, bool has_body)
{
    static const char hint[] = "bastiond serves GET /metrics\n";
    add_head(answer, status, "text/plain", strlen(hint));
    if (has_body)
        buffer_text(answer, hint);
}

static void answer_line(char *line, struct page_source source, struct buffer *answer)
{
    const char *method = strsep(&line, " ");
    char *target = strsep(&line, " ");
    bool has_body = !text_equal(method, "HEAD");
    if (!line || (!text_equal(line, "HTTP/1.1") && !text_equal(line, "HTTP/1.0"))) {
        refuse(answer, "400 Bad Request", has_body);
    } else if (has_body && !text_equal(method, "GET")) {
        refuse(answer, "405 Method Not Allowed", has_body);
    } else if (!text_equal(strsep(&target, "?"), "/metrics")) {
        refuse(answer, "404 Not Found", has_body);
    } else {
        const struct buffer *page = source.page(source.context);
        add_head(answer, "200 OK", "text/plain; version=0.0.4; charset=utf-8", page->size);
        buffer_add(answer, page->bytes, has_body ? page->size : 0);
    }
}

bool http_answer(const char *request, size_t size, size_t max_size, struct page_source source,
                 struct buffer *answer)
{
    if (memmem(request, size, "\n\r\n", 3) || memmem(request, size, "\n\n", 2)) {
        AUTO_FREE char *line = xstrndup(request, size);
        line[strcspn(line, "\r\n")] = '\0';
        answer_line(line, source, answer);
        return true;
    }
    if (size >= max_size)
        refuse(answer, "431 Request Header Fields Too Large", true);
    return size >= max_size;
}
