#include <signal.h>

#include "base/log.h"
#include "bastiond/daemon.h"
#include "bastiond/instance.h"
#include "datapath/probe.h"

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    struct error error;
    (void)signal(SIGPIPE, SIG_IGN);
    if (options.probe)
        return probe_kernel(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
    AUTO_CLOSE int claim = -1;
    if (!instance_claim(&claim, &error) &&
        !(options.cleanup ? cleanup_run : daemon_run)(&options, &error))
        return EXIT_SUCCESS;
    log_error("%s", error.text);
    return EXIT_FAILURE;
}
