#include "remote/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "remote/wire/file_bytes.h"
#include "remote/wire/frame.h"

namespace danlu::remote {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

pid_t spawnProgram(Program program, const std::array<int, 3>& streams) {
    std::vector<std::string> variables;
    for (char** each = environ; *each != nullptr; ++each) {
        const std::string variable = *each;
        if (!program.environment.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
    }
    for (const auto& [name, value] : program.environment) variables.push_back(std::string(name).append("=") + value);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; const int given : streams) posix_spawn_file_actions_adddup2(&actions, given, stream++);
    if (!program.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, program.folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    pid_t process = 0;
    const int failure = ::posix_spawn(&process, program.words.front().c_str(), &actions, &attributes,
                                      pointersTo(program.words).data(), pointersTo(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("engine_missing", {{"path", program.words.front()}});
    return process;
}

/// Closes `stream` for poll at its end.
std::string readReady(pollfd& stream) {
    if (stream.fd < 0 || stream.revents == 0) return {};
    std::string bytes(1 << 16, '\0');
    const ssize_t got = ::read(stream.fd, bytes.data(), bytes.size());
    if (got == 0 || (got < 0 && errno != EINTR)) stream.fd = -1;
    bytes.resize(std::max<ssize_t>(got, 0));
    return bytes;
}

}  // namespace

Child::Child(const Program& program) {
    std::array<Descriptor, 3> far;
    std::tie(m_input, far[0]) = socketPair();
    std::tie(m_output, far[1]) = socketPair();
    std::tie(m_errors, far[2]) = socketPair();
    m_process = spawnProgram(program, {far[0].get(), far[1].get(), far[2].get()});
}

Child::~Child() {
    signal(SIGKILL);
    if (m_process != 0) reap();
}

Child::Ending Child::finish(const std::function<void(std::string)>& printed) {
    constexpr std::size_t kLongestComplaints = 4096;
    std::array<pollfd, 2> streams{{{.fd = m_output.get(), .events = POLLIN}, {.fd = m_errors.get(), .events = POLLIN}}};
    std::string line;
    std::string complaints;
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        if (::poll(streams.data(), streams.size(), -1) < 0) continue;
        for (const char letter : readReady(streams[0])) {
            letter == '\n' ? printed(std::exchange(line, {})) : line.push_back(letter);
        }
        complaints += readReady(streams[1]);
        if (complaints.size() > kLongestComplaints) complaints.erase(0, complaints.size() - kLongestComplaints);
    }
    if (!line.empty()) printed(line);
    const int status = reap();
    complaints.erase(complaints.find_last_not_of('\n') + 1);
    Ending ending{WIFEXITED(status) ? WEXITSTATUS(status) : -1, complaints.substr(complaints.rfind('\n') + 1)};
    if (ending.complaint.empty()) {
        ending.complaint = ending.exitCode < 0 ? "signal " + std::to_string(WTERMSIG(status))
                                               : "exit code " + std::to_string(ending.exitCode);
    }
    return ending;
}

int Child::reap() {
    siginfo_t ended{};
    while (::waitid(P_PID, m_process, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
    const std::scoped_lock lock(m_mutex);
    int status = 0;
    ::waitpid(std::exchange(m_process, 0), &status, 0);
    return status;
}

void Child::write(std::string_view bytes) {
    writeBytes(m_input.get(), bytes, std::chrono::seconds(10));
}

void Child::signal(int number) {
    const std::scoped_lock lock(m_mutex);
    if (m_process != 0) ::kill(-m_process, number);
}

void startDetached(const Program& program, const Descriptor& input, const fs::path& log) {
    const Descriptor output(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!output.isOpen()) failWriting(log, errno);
    const pid_t process = spawnProgram(program, {input.get(), output.get(), output.get()});
    std::thread([process] { ::waitpid(process, nullptr, 0); }).detach();
}

}  // namespace danlu::remote
