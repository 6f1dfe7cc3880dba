#include "runner/training/job_channel.h"

#include "job/safekeeping.h"
#include "parallel/communication/rendezvous.h"
#include "protocol/ledger.h"
#include "protocol/tensorboard.h"

namespace danlu {
namespace {

/// A dataset may have that name too.
bool holdsOtherEvents(const fs::path& file) {
    std::error_code absent;
    if (!fs::exists(file, absent) || fs::is_empty(file, absent)) return false;
    const std::vector<Json> first = EventReader(file).readNew(1 << 16);
    return std::ranges::none_of(
        first, [](const Json& event) { return event["event"] == "started" || event.contains("code"); });
}

/// Another program's output folder has the same subfolders, and would be hard to tell from the job afterwards.
void requireNothingForeign(const JobFolder& folder) {
    const auto refuse = [&](const fs::path& file) {
        throw InputError("output_in_use", {{"path", folder.root().string()}, {"file", file.string()}});
    };
    if (nameIsTaken(folder.ledger())) return;
    if (holdsOtherEvents(folder.events())) refuse(folder.events());
    if (nameIsTaken(folder.events())) return;
    for (const fs::path& subfolder : {folder.checkpoints(), folder.previews(), folder.exported()}) {
        std::error_code absent;
        for (const fs::directory_entry& entry : fs::directory_iterator(subfolder, absent)) {
            // A checkpoint may be copied in, to branch from it.
            const CheckpointFolder checkpoint(entry.path());
            if (!nameIsTaken(checkpoint.state()) && !nameIsTaken(checkpoint.record())) refuse(entry.path());
        }
    }
}

/// A folder that was copied by links shares this file with its original, and appending would write to both.
void unshare(const fs::path& file) {
    std::error_code absent;
    if (!fs::exists(file, absent) || (fs::hard_link_count(file, absent) == 1 && !fs::is_symlink(file, absent))) return;
    writeFileAtomically(file, readFile(file, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

JobChannel::JobChannel(const fs::path& folder, EventLog::Listener listener, std::function<bool()> stopSignal,
                       bool leads)
    : m_folder(folder), m_stopSignal(std::move(stopSignal)) {
    if (!leads) return;
    requireNothingForeign(m_folder);
    m_lock.emplace(m_folder);
    // From here on, a scan of the dataset or the model knows the folder for a job's.
    if (!nameIsTaken(m_folder.ledger())) record({});
    unshare(m_folder.events());
    const auto board = std::make_shared<TensorBoardLog>(m_folder.tensorBoard());
    m_log.emplace(m_folder.events(), [board, listener = std::move(listener)](const Json& event) {
        if (const std::optional<TimedEvent> timed = parseEvent(event)) board->write(*timed);
        if (listener) listener(event);
    });
    makeFolder(m_folder.commands());
    // These were meant for a run that has ended.
    std::ignore = m_folder.takeCommands();
}

void JobChannel::abortRun(const Message& error) {
    send(RunFailed{error});
    std::_Exit(1);
}

void JobChannel::makeWayFor(const fs::path& file) {
    if (m_lock && nameIsTaken(file) && !Ledger(m_folder).holds(file))
        warn({"file_set_aside", {{"path", setAside(file).string()}}});
}

void JobChannel::record(const std::vector<fs::path>& files) {
    if (!m_lock) return;
    Ledger ledger(m_folder);
    for (const fs::path& file : files) ledger.add(file);
    ledger.save();
}

void JobChannel::keep(const SideFile& file) {
    if (!m_lock) return;
    makeWayFor(file.path);
    file.write(file.path);
    record({file.path});
}

void JobChannel::report(const std::string& phase, std::int64_t done, std::int64_t total) {
    const std::scoped_lock lock(m_mutex);
    const auto now = std::chrono::steady_clock::now();
    const bool isNews = std::exchange(m_phase, phase) != phase || done == 0 || done == total;
    if (!isNews && now - m_lastReport < std::chrono::milliseconds(500)) return;
    m_lastReport = now;
    send(PhaseProgress{phase, done, total});
}

Progress JobChannel::progressOf(const std::string& phase) {
    return [this, phase](std::int64_t done, std::int64_t total) {
        report(phase, done, total);
        if (stopRequested()) throw Stopped();
    };
}

void JobChannel::poll() {
    if (!m_lock) return;
    for (Command& command : m_folder.takeCommands()) {
        if (command.kind == Command::Kind::Stop) {
            m_stop = true;
        } else {
            m_commands.push_back(std::move(command));
        }
    }
}

bool JobChannel::stopRequested() {
    const std::scoped_lock lock(m_mutex);
    poll();
    return m_stop || (m_stopSignal && m_stopSignal());
}

std::vector<Command> JobChannel::takeCommands() {
    const std::scoped_lock lock(m_mutex);
    poll();
    return std::exchange(m_commands, {});
}

}  // namespace danlu
