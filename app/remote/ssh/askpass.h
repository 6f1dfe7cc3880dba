#pragma once

#include "app/remote/ssh/ssh_question.h"

// ssh puts its questions to the program that SSH_ASKPASS names, and reads the answer from its output. That program is
// danlu itself, which passes them on through a socket in a folder that only the user can enter.

namespace danlu {

/// It names that socket.
inline constexpr const char* kAskpassSocketVariable = "DANLU_ASKPASS_SOCKET";

bool isCalledAsAskpass();
/// Returns the exit code.
int askThroughWindow(const char* prompt);

SshQuestion questionFromPrompt(const QString& prompt);

}  // namespace danlu
