#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/files.h"
#include "remote/wire/descriptor.h"

namespace danlu::remote {

/// No shell reads any of this.
struct Program {
    /// The first is the program's path.
    std::vector<std::string> words;
    /// Added to this process's own.
    std::map<std::string, std::string> environment;
    /// Its working folder; empty for this process's.
    fs::path folder;
};

/// A program in a session of its own, whose output is read. Destroying this kills it.
class Child {
public:
    struct Ending {
        /// -1 if a signal ended it.
        int exitCode = 0;
        /// The last line of its standard error, or else how it ended.
        std::string complaint;
    };

    /// Throws Error.
    explicit Child(const Program& program);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// Hands over each line of its standard output until it has ended. The other two may be called meanwhile.
    Ending finish(const std::function<void(std::string line)>& printed);
    void write(std::string_view bytes);
    void signal(int number);

private:
    int reap();

    std::mutex m_mutex;
    /// 0 once it has been waited for, since the number may then become another program's.
    pid_t m_process = 0;
    Descriptor m_input;
    Descriptor m_output;
    Descriptor m_errors;
};

/// Starts a program that outlives this one and its login, and appends all that it prints to `log`. Throws Error.
void startDetached(const Program& program, const Descriptor& input, const fs::path& log);

}  // namespace danlu::remote
