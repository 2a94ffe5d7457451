// An engine with canned answers, on a Unix socket in the test's own event loop.
#pragma once

#include "base/loop.h"

struct fake_engine;

struct fake_engine *fake_engine_start(struct loop *loop, const char *socket_path);
void fake_engine_stop(struct fake_engine *engine);

// Sets the answer for a path, without its query; any other gets 404. JSON has single quotes.
// With a NULL body, the request is left waiting.
void fake_engine_answer(struct fake_engine *engine, const char *path, const char *body);
void fake_engine_forget(struct fake_engine *engine, const char *path);
void fake_engine_send_event(struct fake_engine *engine, const char *event);
unsigned fake_engine_requests(const struct fake_engine *engine, const char *path);
