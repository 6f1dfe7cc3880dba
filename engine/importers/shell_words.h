#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace danlu::setup {

struct ShellWord {
    std::string text;
    /// Part of it comes from a command's output, or from a variable that the script does not set.
    bool computed = false;
};

struct ShellCommand {
    int line = 0;
    std::vector<ShellWord> words;
    /// CUDA_VISIBLE_DEVICES, as far as the script sets it.
    std::string visibleDevices;
    /// Of the `for` loops around it that have several turns. Each variable has its first value.
    std::vector<std::string> loopVariables;
};

/// Splits a script into commands as bash would: quotes, continued lines, comments, and the script's own variables and
/// arrays. It runs nothing and never reads the environment. Throws InputError past the limit on size.
std::vector<ShellCommand> readShellCommands(std::string_view script);

}  // namespace danlu::setup
