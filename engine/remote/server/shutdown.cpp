#include "remote/server/shutdown.h"

#include "base/error.h"
#include "remote/child.h"

namespace danlu::remote {
namespace {

/// A container cannot switch its host off, so its provider is asked. AutoDL's own `shutdown` does that.
constexpr const char* kShutdownScript = R"sh(
if [ -e "$HOME/.danlu/shutdown" ]; then exec "$HOME/.danlu/shutdown"; fi
PATH=$PATH:/usr/local/bin:/usr/sbin:/sbin
given() { printenv "$1" || { tr '\0' '\n' </proc/1/environ | sed -n "s/^$1=//p"; } 2>/dev/null; }
pod=$(given RUNPOD_POD_ID)
if [ -n "$pod" ]; then RUNPOD_API_KEY=$(given RUNPOD_API_KEY) exec runpodctl stop pod "$pod"; fi
key=$(given CONTAINER_API_KEY)
if [ -n "$key" ]; then VAST_API_KEY=$key exec vastai stop instance "$(given CONTAINER_ID)"; fi
shutdown -h now || sudo -n shutdown -h now
)sh";

}  // namespace

void shutDownMachine() {
    const Child::Ending ending = Child(Program{{"/bin/bash", "-c", kShutdownScript}}).finish([](const std::string&) {});
    if (ending.exitCode != 0) throw Error("remote.shutdown_failed", {{"detail", ending.complaint}});
}

}  // namespace danlu::remote
