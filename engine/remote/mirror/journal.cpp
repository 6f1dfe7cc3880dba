#include "remote/mirror/journal.h"

#include <algorithm>

#include "base/error.h"
#include "remote/job_record.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

constexpr int kJournalVersion = 1;

void mapState(Wire wire, MirrorState& state) {
    wire.field("events_there", state.eventsThere);
    wire.field("log_there", state.logThere);
    wire.field("previews", state.previews);
    wire.field("side_files", state.sideFiles);
    wire.field("loras", state.loras);
    wire.field("states", state.states);
    wire.field("own_states", state.ownStates);
    wire.field("fetched_step", state.fetchedStep);
    wire.field("settings_there", state.settingsThere);
    wire.field("places", state.places);
    wire.field("explained_launch", state.explainedLaunch);
    wire.field("ending", state.ending);
    wire.field("last_event_time", state.lastEventTime);
}

}  // namespace

Journal::Journal(JobFolder folder) : m_folder(std::move(folder)), m_board(m_folder.tensorBoard()) {
    const fs::path file = LinkFiles(m_folder).journal();
    // It holds what was vetted, a few levels further down.
    const Json stored = sizeOf(file) < 0 ? Json() : Json::parse(readFile(file), nullptr, false);
    try {
        if (stored.at("version").get<int>() > kJournalVersion)
            throw InputError("format_too_new", {{"path", file.string()}, {"version", stored.at("version")}});
        mapState(Wire::reading(stored.at("state")), m_state);
        const std::string lines = stored.at("lines");
        const std::int64_t written =
            std::max<std::int64_t>(0, sizeOf(m_folder.events())) - stored.at("lines_at").get<std::int64_t>();
        append(lines.substr(std::clamp<std::int64_t>(written, 0, std::ssize(lines))));
    } catch (const Json::exception&) {
        m_state = {};  // All is then told again, and each run's first event voids what it repeats.
    }
}

void Journal::add(const TimedEvent& timed) {
    const JobEvent& event = timed.event;
    if (std::holds_alternative<RunStarted>(event)) m_state.ending = nullptr;
    if (std::holds_alternative<RunFinished>(event) || std::holds_alternative<RunStopped>(event) ||
        std::holds_alternative<RunFailed>(event)) {
        m_state.ending = timed;
    }
    m_state.lastEventTime = timed.time;
    m_added.push_back(timed);
}

void Journal::addLate(JobEvent event) {
    add({std::move(event), m_state.lastEventTime > 0 ? m_state.lastEventTime : eventTime()});
}

void Journal::warn(const Message& warning) {
    addLate(Warned{warning});
    if (const std::optional<TimedEvent> ending = m_state.ending.is_null() ? std::nullopt : parseEvent(m_state.ending))
        addLate(ending->event);
}

void Journal::commit() {
    Json state = Json::object();
    mapState(Wire::writing(state), m_state);
    if (m_added.empty() && state == m_stored) return;
    const std::int64_t size = std::max<std::int64_t>(0, sizeOf(m_folder.events()));
    // A run that was killed on this computer may have left half a line.
    std::string lines = !m_added.empty() && size > 0 && readSlice(m_folder.events(), size - 1, 1) != "\n" ? "\n" : "";
    for (const TimedEvent& timed : m_added) lines += toLine(timed) + "\n";
    writeFileAtomically(LinkFiles(m_folder).journal(),
                        toLine({{"version", kJournalVersion}, {"state", state}, {"lines_at", size}, {"lines", lines}}));
    m_stored = std::move(state);
    append(lines);
    for (const TimedEvent& timed : std::exchange(m_added, {})) m_board.write(timed);
}

void Journal::append(std::string_view lines) const {
    if (lines.empty()) return;
    const Descriptor opened = openForWriting(m_folder.events());
    writeSlice(opened, m_folder.events(), sizeOf(m_folder.events()), lines);
}

bool lacksItsResult(const JobFolder& folder) try {
    const Json code = readRecord(LinkFiles(folder).journal()).at("state").at("ending").at("code");
    return code == "remote.refused" || code == "remote.arrived_damaged";
} catch (const Json::exception&) {
    return false;
}

}  // namespace danlu::remote
