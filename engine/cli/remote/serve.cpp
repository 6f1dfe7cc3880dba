#include "cli/remote/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/error.h"
#include "base/installation.h"
#include "cli/commands.h"
#include "protocol/events.h"
#include "remote/server/job_runner.h"
#include "remote/server/server.h"

namespace danlu::cli {

int serve(const std::string& jobFolder) {
    // A window that is gone and a file size limit should both be failed writes.
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
    const fs::path engine = programFolder() / "danlu-cli";
    if (!jobFolder.empty()) {
        try {
            remote::runHostedJob(JobFolder(jobFolder), engine);
            return kDone;
        } catch (const std::exception& error) {
            // The server finds it in the log, as it would that of `train`.
            std::cout << toLine(TimedEvent{RunFailed{describe(error)}, eventTime()}) << '\n';
            return exitCodeFor(error);
        }
    }
    if (::isatty(STDIN_FILENO) != 0) throw InputError("remote.serve_in_terminal");
    // Whatever else is printed goes to standard error, where it cannot break a frame.
    const int output = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::fcntl(output, F_SETFL, ::fcntl(output, F_GETFL) | O_NONBLOCK);
    remote::serve(STDIN_FILENO, output, engine);
    return kDone;
}

}  // namespace danlu::cli
