#include "protocol/event_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <fstream>

#include "base/error.h"

namespace danlu {

Json stampEvent(const std::string& name, Json fields) {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    fields["event"] = name;
    fields["time"] = std::chrono::duration<double>(now.time_since_epoch()).count();
    return fields;
}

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

void EventLog::write(const std::string& name, Json fields) {
    const std::scoped_lock lock(m_mutex);
    fields = stampEvent(name, std::move(fields));
    const std::string line = (m_insideLine ? "\n" : "") + toLine(fields) + "\n";
    m_insideLine = ::write(m_descriptor, line.data(), line.size()) != std::ssize(line);
    if (m_listener) m_listener(fields);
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

}  // namespace danlu
