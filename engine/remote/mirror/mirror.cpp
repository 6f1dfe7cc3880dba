#include "remote/mirror/mirror.h"

#include <algorithm>
#include <thread>

#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "remote/mirror/fetcher.h"
#include "remote/mirror/launcher.h"
#include "remote/mirror/luggage.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {
namespace {

using MirrorClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLookInterval{250};
/// Files are fetched for at least this long between two looks.
constexpr std::chrono::milliseconds kFetchingTurn{750};
constexpr std::int64_t kLongestLog = 256 << 20;

template <class... Events>
bool isEventOf(const TimedEvent& timed) {
    return (std::holds_alternative<Events>(timed.event) || ...);
}

class Mirror {
public:
    Mirror(Client& client, const MirrorOrder& order, const std::stop_token& stop)
        : m_client(&client),
          m_order(&order),
          m_folder(order.folder),
          m_stop(stop),
          m_publisher(m_folder, stop),
          m_journal(m_folder),
          m_fetcher(m_folder, FarFolder(client, order.record.folder, stop), m_journal),
          m_launcher(client, order, stop, m_journal, m_publisher) {}

    void run() {
        // The last mirror may have been killed with that command in its hands.
        if (nameIsTaken(LinkFiles(m_folder).pauseRequest())) m_commands.push_back({Command::Kind::Stop});
        while (!isSettled(m_folder) && recordOf(m_folder) == m_order->record) takeTurn();
    }

    /// For whoever mirrors the job next.
    void putCommandsBack() {
        for (const Command& command : std::exchange(m_commands, {})) m_folder.send(command);
    }

private:
    void takeTurn() {
        // The request is read first. One that comes later must not be judged by an older look.
        const std::optional<LaunchRequest> request = LaunchRequest::of(m_folder);
        const Look look = lookThere(request.has_value());
        const bool isOver =
            look.engine == Look::Engine::Absent && !m_isBehind && !m_isHeld && !m_fetcher.owesUrgent(look);
        if (isOver) explainEnd(look, request.has_value());
        m_journal.commit();
        m_publisher.status().isAlive = !isOver;
        if (request && (look.launch == request->id || look.engine != Look::Engine::Absent)) {
            // The answer to that launch was lost, or somebody there has started the job.
            return m_launcher.adopt(*request);
        }
        if (request && isOver) {
            m_commands.clear();
            return m_launcher.launch(*request, look);
        }

        std::optional<TransferProgress> fetching;
        const MirrorClock::time_point start = MirrorClock::now();
        m_publisher.publish(m_publisher.status().progress);
        while (MirrorClock::now() - start < kFetchingTurn) {
            const std::optional<TransferProgress> progress = m_fetcher.advance(look, m_isBehind, m_isHeld);
            if (!progress) break;
            fetching = progress;
        }
        m_publisher.status().problem.reset();
        const PhaseProgress download = look.download.value_or(PhaseProgress());
        m_publisher.publish(fetching.value_or(
            TransferProgress{look.download ? Transfer::Downloading : Transfer::None, download.done, download.total}));
        if (fetching || m_isBehind) return;
        if (isOver) return settle();
        std::this_thread::sleep_for(m_isHeld ? kLookInterval / 10 : kLookInterval);
    }

    [[nodiscard]] Json starredSteps() const {
        Json steps = Json::array();
        for (const auto& [step, checkpoint] : checkpointsIn(m_folder)) {
            if (isStarred(checkpoint)) steps.push_back(step);
        }
        return steps;
    }

    /// Commands wait here while a launch does, since they are meant for the run that it starts.
    Look lookThere(bool awaitsLaunch) {
        if (!awaitsLaunch) std::ranges::move(m_folder.takeCommands(), std::back_inserter(m_commands));
        if (!m_commands.empty() && !std::exchange(m_publisher.status().commandsWait, true))
            m_publisher.publish(m_publisher.status().progress);
        Json commands = Json::array();
        for (const Command& command : m_commands)
            commands.push_back({{"kind", command.kind}, {"prompts", command.prompts}});
        const Frame answer = m_client->call({{{"op", "look"},
                                              {"job", m_order->record.folder},
                                              {"events", m_journal.state().eventsThere},
                                              {"log", m_journal.state().logThere},
                                              {"commands", commands},
                                              {"stars", starredSteps()},
                                              {"fetched_step", m_journal.state().fetchedStep}}},
                                            m_stop);
        Look look = answer.header.get<Look>();
        if (look.eventBytes < 0 || look.eventBytes > std::min(kLookBytes, std::ssize(answer.payload)))
            throw Error("remote.bad_answer");
        std::erase_if(look.checkpoints, [](const SavedCheckpoint& saved) { return saved.step <= 0; });
        std::ranges::sort(look.checkpoints, {}, &SavedCheckpoint::step);
        if (look.tookCommands) m_commands.clear();
        m_publisher.status().commandsWait = look.commandsWait || !m_commands.empty();
        m_publisher.status().heardAt = eventTime();
        if (!answer.payload.empty()) requireRoom(m_folder.root(), std::ssize(answer.payload));
        followSetback(look);
        const std::string_view payload = answer.payload;
        takeLog(payload.substr(look.eventBytes));
        takeEvents(payload.substr(0, look.eventBytes), look);
        m_isBehind = m_isBehind || (!m_isHeld && std::ssize(payload) - look.eventBytes >= kLookBytes);
        return look;
    }

    /// The next run there writes on from where those files end now.
    void followSetback(const Look& look) {
        MirrorState& state = m_journal.state();
        // The settings of an older copy must not replace those that are here.
        if (look.eventFileBytes < state.eventsThere && isAheadOf(m_folder, look)) state.sideFiles = look.sideFiles;
        state.eventsThere = std::min(state.eventsThere, std::max<std::int64_t>(0, look.eventFileBytes));
        state.logThere = std::min(state.logThere, std::max<std::int64_t>(0, look.logFileBytes));
    }

    void takeLog(std::string_view bytes) {
        const std::int64_t size = std::max<std::int64_t>(0, sizeOf(m_folder.engineLog()));
        if (!bytes.empty() && size < kLongestLog) {
            // That record tells a log of Danlu's from the user's own file of the same name.
            openForWriting(m_folder.launchRecord());
            writeSlice(openForWriting(m_folder.engineLog()), m_folder.engineLog(), size, bytes);
        }
        m_journal.state().logThere += std::ssize(bytes);
    }

    void takeEvents(std::string_view bytes, const Look& look) {
        MirrorState& state = m_journal.state();
        m_isBehind = std::ssize(bytes) == kLookBytes;
        m_isHeld = false;
        // A line that fills a whole look is no event, and is skipped in pieces.
        if (m_isBehind && bytes.find('\n') == std::string_view::npos) state.eventsThere += kLookBytes;
        for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
            std::optional<TimedEvent> timed = vetEvent(bytes.substr(0, end), state.places);
            if (timed && mustWait(*timed, look)) {
                m_isHeld = true;
                m_isBehind = isEventOf<RunStarted>(*timed);
                return;
            }
            if (timed) take(*timed);
            state.eventsThere += static_cast<std::int64_t>(end) + 1;
        }
    }

    /// Previews and checkpoints are told when their files have arrived, but never after their run's end.
    bool mustWait(const TimedEvent& timed, const Look& look) {
        if (isEventOf<RunStarted>(timed)) return !m_journal.state().previews.empty();
        if (!isEventOf<RunFinished, RunStopped, RunFailed>(timed)) return false;
        // Only a look that began after the event was written is sure to list all that the run saved.
        const std::int64_t offset = m_journal.state().eventsThere;
        const bool wasSeen = std::exchange(m_endSeenAt, offset) == offset || look.engine == Look::Engine::Absent;
        return !wasSeen || m_fetcher.owesUrgent(look);
    }

    void take(TimedEvent& timed) {
        if (isEventOf<CheckpointSaved>(timed)) return;
        if (const auto* preview = std::get_if<PreviewSaved>(&timed.event))
            return m_journal.state().previews.push_back(*preview);
        if (const auto* finished = std::get_if<RunFinished>(&timed.event)) {
            m_journal.commit();
            timed.event = m_fetcher.fetchResult(
                *finished, [this](const TransferProgress& progress) { m_publisher.report(progress); });
        }
        m_journal.add(timed);
    }

    void explainEnd(const Look& look, bool awaitsLaunch) {
        MirrorState& state = m_journal.state();
        if (look.failure && std::exchange(state.explainedLaunch, look.launch) != look.launch)
            m_journal.add({RunFailed{vetFailure(*look.failure, state.places)}, eventTime()});
        if (look.exists) return;
        if (!awaitsLaunch && m_publisher.status().isAlive) m_journal.addLate(RunFailed{{"remote.job_gone"}});
        // A new folder there will have new events.
        state = {.ownStates = state.ownStates, .ending = state.ending, .lastEventTime = state.lastEventTime};
    }

    void settle() const {
        std::error_code ignored;
        fs::remove_all(LinkFiles(m_folder).parts(), ignored);
        fs::remove(LinkFiles(m_folder).pauseRequest(), ignored);
        fs::remove(LinkFiles(m_folder).unsettledMark(), ignored);
    }

    Client* m_client;
    const MirrorOrder* m_order;
    JobFolder m_folder;
    std::stop_token m_stop;
    StatusPublisher m_publisher;
    Journal m_journal;
    Fetcher m_fetcher;
    Launcher m_launcher;
    /// Taken from commands/, and not yet known to have arrived.
    std::vector<Command> m_commands;
    /// More events follow at once.
    bool m_isBehind = false;
    /// The next event waits for files.
    bool m_isHeld = false;
    std::int64_t m_endSeenAt = -1;
};

void leaveProblem(const JobFolder& folder, const std::optional<Message>& problem) try {
    LinkStatus status = LinkStatus::of(folder);
    status.progress = {};
    status.problem = problem;
    status.save(folder);
} catch (const Error&) {
    return;  // The folder is gone, or its disk is full.
}

}  // namespace

void mirrorJob(Client& client, const MirrorOrder& order, const std::stop_token& stop) {
    std::optional<JobLock> lock;
    std::optional<Mirror> mirror;
    std::optional<Message> problem;
    try {
        // Taking the lock would bring back a folder that has been deleted.
        if (recordOf(order.folder) != order.record) return;
        lock.emplace(order.folder);
        if (recordOf(order.folder) != order.record) return;
        mirror.emplace(client, order, stop).run();
    } catch (const Interrupted&) {
        problem.reset();
    } catch (const Json::exception&) {
        problem = {"remote.bad_answer"};
    } catch (const std::exception& error) {
        problem = describe(error);
    }
    if (!lock) return;
    try {
        if (mirror) mirror->putCommandsBack();
    } catch (const Error& error) {
        problem = error.message();
    }
    leaveProblem(order.folder, problem);
}

}  // namespace danlu::remote
