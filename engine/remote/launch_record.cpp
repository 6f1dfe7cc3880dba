#include "remote/launch_record.h"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.h"
#include "protocol/event_log.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

/// All records have one length, so that a reader never finds the file empty.
constexpr std::size_t kLaunchRecordBytes = 64;

std::int64_t bytesSoFar(const fs::path& file) {
    return std::max<std::int64_t>(0, sizeOf(file));
}

}  // namespace

std::optional<LaunchRecord> LaunchRecord::of(const JobFolder& folder) {
    const Descriptor file(::open(folder.launchRecord().c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.isOpen()) return std::nullopt;
    std::string text(kLaunchRecordBytes, ' ');
    if (::read(file.get(), text.data(), text.size()) <= 0) return std::nullopt;
    // A launch locks before it writes, so in this order a new record is never taken for that of a dead engine.
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    LaunchRecord record{.alive = ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK};
    if (!(std::istringstream(text) >> record.eventBytes >> record.logBytes >> record.time)) return std::nullopt;
    return record;
}

Descriptor LaunchRecord::begin(const JobFolder& folder) {
    const std::string root = folder.root().string();
    Descriptor file(::open(folder.launchRecord().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file.isOpen()) throw InputError("folder_unwritable", {{"path", root}, {"reason", systemReason(errno)}});
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (::fcntl(file.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
        throw InputError("job_running", {{"path", root}});
    std::string text = std::to_string(bytesSoFar(folder.events())) + " " +
                       std::to_string(bytesSoFar(folder.engineLog())) + " " +
                       std::to_string(std::llround(eventTime() * 1000));
    text.resize(kLaunchRecordBytes, ' ');
    writeSlice(file, folder.launchRecord(), 0, text);
    return file;
}

bool LaunchRecord::hasSpoken(const JobFolder& folder) const {
    return eventBytes != bytesSoFar(folder.events());
}

Message LaunchRecord::failure(const JobFolder& folder) const {
    constexpr std::int64_t kMostLogBytes = 96 << 10;
    Message found{"engine_died"};
    for (const TimedEvent& timed : EventReader(folder.engineLog(), logBytes).readEvents(kMostLogBytes)) {
        if (const auto* failed = std::get_if<RunFailed>(&timed.event)) found = failed->message;
    }
    return found;
}

}  // namespace danlu::remote
