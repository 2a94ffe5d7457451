// The mock daemon, over a scene that it reads from standard input. It then prints its run folder,
// and serves until SIGTERM. Each word ends with a null byte:
//
//   workload NAMESPACE NAME ADDRESS
//   label KEY VALUE                      of the last workload
//   flow FROM TO PORT CONNECTIONS        answered, as in audit mode
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "unit/control/mock_daemon.h"

#define WATCHED_SECONDS (3 * 86400)

static volatile sig_atomic_t is_stopping;

static void stop(UNUSED int signal_number)
{
    is_stopping = true;
}

static string_list read_words(void)
{
    string_list words = {0};
    AUTO_FREE char *word = NULL;
    size_t size = 0;
    while (getdelim(&word, &size, '\0', stdin) > 0)
        VEC_PUSH(words, xstrdup(word));
    return words;
}

static unsigned long number(const char *word)
{
    unsigned long value = 0;
    bool is_number = text_to_number(word, UINT16_MAX, &value);
    assert(is_number);
    return value;
}

static void play(struct mock_daemon *daemon, const string_list *words)
{
    struct workload *last = NULL;
    for (uint32_t at = 0; at < words->count;) {
        char **word = words->items + at;
        uint32_t left = words->count - at;
        if (text_equal(word[0], "workload") && left >= 4) {
            last = mock_daemon_add(daemon, word[1], word[2], word[3]);
            at += 4;
        } else if (text_equal(word[0], "label") && left >= 3 && last) {
            labels_set(&last->labels, word[1], word[2]);
            at += 3;
        } else {
            assert(text_equal(word[0], "flow") && left >= 5);
            for (unsigned long count = number(word[4]); count; count--)
                mock_daemon_see(daemon, word[1], word[2], number(word[3]), ALLOWED, true);
            at += 5;
        }
    }
}

int main(void)
{
    struct mock_daemon *daemon = mock_daemon_new();
    struct inventory *empty = NEW(struct inventory);
    empty->listed = true;
    world_set_inventory(&daemon->world, empty);
    daemon->world.mode = MODE_AUDIT;
    daemon->history.since = time(NULL) - WATCHED_SECONDS;
    daemon->history.watched_seconds = WATCHED_SECONDS;

    AUTO(string_list_free) string_list words = read_words();
    play(daemon, &words);
    if (signal(SIGTERM, stop) == SIG_ERR || puts(daemon->run_dir) < 0 || fflush(stdout))
        is_stopping = true;
    while (!is_stopping)
        mock_daemon_turn(daemon);
    mock_daemon_free(daemon);
    return 0;
}
