#include "runner/acceptance/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/installation.h"

namespace danlu::acceptance {
namespace {

std::vector<char*> nullTerminated(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, const fs::path& scratch) {
    std::vector<std::string> words{(programFolder() / "danlu-cli").string()};
    words.insert(words.end(), arguments.begin(), arguments.end());
    // Of two variables with one name, the first counts.
    std::vector<std::string> variables{"XDG_CACHE_HOME=" + scratch.string()};
    for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
    const std::vector<char*> command = nullTerminated(words);
    const std::vector<char*> environment = nullTerminated(variables);

    std::array<int, 2> pipe{};
    if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
    m_id = ::fork();
    if (m_id == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(pipe[1], STDOUT_FILENO);
        ::execve(command.front(), command.data(), environment.data());
        ::_exit(1);
    }
    const int error = errno;
    ::close(pipe[1]);
    m_output = pipe[0];
    if (m_id > 0) return;
    ::close(m_output);
    throw std::system_error(error, std::generic_category());
}

ChildProcess::~ChildProcess() {
    ::kill(m_id, SIGKILL);
    ::close(m_output);
    // Its card is free only once it has gone, but one that is stuck in the driver may never go.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (::waitpid(m_id, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

std::optional<Json> ChildProcess::next(std::chrono::seconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (true) {
        if (const std::size_t end = m_unread.find('\n'); end != std::string::npos) {
            Json line = Json::parse(m_unread.substr(0, end), nullptr, /*allow_exceptions=*/false);
            m_unread.erase(0, end + 1);
            // NCCL prints its warnings here too.
            if (line.is_object()) return line;
            continue;
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
        pollfd waited{.fd = m_output, .events = POLLIN};
        const int ready = ::poll(&waited, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
        if (ready == 0) throw Error("selftest.hung", {{"seconds", limit.count()}});
        std::array<char, 4096> bytes{};
        const ssize_t count = ready < 0 ? -1 : ::read(m_output, bytes.data(), bytes.size());
        if (count <= 0) return std::nullopt;
        m_unread.append(bytes.data(), count);
    }
}

}  // namespace danlu::acceptance
