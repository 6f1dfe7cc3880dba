#include "protocol/event_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"

namespace danlu {

EventLog::EventLog(const fs::path& file, Listener listener)
    : m_listener(std::move(listener)),
      m_descriptor(::open(file.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    if (m_descriptor < 0) throw InputError("write_failed", {{"path", file.string()}, {"reason", systemReason(errno)}});
    // A killed run may have left half a line, which must not swallow the next event.
    char last = '\n';
    const off_t size = ::lseek(m_descriptor, 0, SEEK_END);
    m_insideLine = size > 0 && ::pread(m_descriptor, &last, 1, size - 1) == 1 && last != '\n';
}

EventLog::~EventLog() {
    ::close(m_descriptor);
}

void EventLog::write(JobEvent event) {
    const std::scoped_lock lock(m_mutex);
    const Json written = TimedEvent{std::move(event), eventTime()};
    const std::string line = (m_insideLine ? "\n" : "") + toLine(written) + "\n";
    m_insideLine = ::write(m_descriptor, line.data(), line.size()) != std::ssize(line);
    if (m_listener) m_listener(written);
}

std::vector<Json> EventReader::readNew(std::int64_t mostBytes) {
    std::vector<Json> events;
    std::ifstream stream(m_file, std::ios::binary);
    // A shorter file is a new one: the job folder was deleted and the job started again.
    if (stream.seekg(0, std::ios::end) && stream.tellg() < m_offset) m_offset = 0;
    stream.seekg(m_offset);
    const std::int64_t begin = m_offset;
    for (std::string line; m_offset - begin < mostBytes && std::getline(stream, line) && !stream.eof();) {
        m_offset += std::ssize(line) + 1;
        Json event = Json::parse(line, nullptr, false);
        if (event.is_object() && event.value("event", Json()).is_string()) events.push_back(std::move(event));
    }
    return events;
}

std::vector<TimedEvent> EventReader::readEvents(std::int64_t mostBytes) {
    std::vector<TimedEvent> events;
    for (const Json& line : readNew(mostBytes)) {
        if (std::optional<TimedEvent> event = parseEvent(line)) events.push_back(std::move(*event));
    }
    return events;
}

void forEachEvent(const fs::path& file, const std::function<void(const TimedEvent&)>& visit) {
    constexpr std::int64_t kSlice = 1 << 20;
    EventReader reader(file);
    for (std::int64_t before = -1; std::exchange(before, reader.offset()) != reader.offset();) {
        for (const TimedEvent& event : reader.readEvents(kSlice)) visit(event);
    }
}

}  // namespace danlu
