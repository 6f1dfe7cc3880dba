#include "remote/server/job_runner.h"

#include <sys/file.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "job/safekeeping.h"
#include "protocol/event_log.h"
#include "protocol/portable_job.h"
#include "remote/child.h"
#include "remote/wire/file_bytes.h"
#include "remote/wire/frame.h"

namespace danlu::remote {
namespace {

constexpr std::chrono::milliseconds kStopWatchInterval{100};

class ModelProvider {
public:
    ModelProvider(const JobFolder& folder, fs::path engine)
        : m_folder(folder), m_files(folder), m_engine(std::move(engine)) {}

    /// False if the job was told to stop.
    bool provide(const NeededDownload& model, const std::string& hub) {
        // Jobs that start together would otherwise refuse each other's download of one model.
        const Descriptor turn = openForWriting(m_folder.root().parent_path() / ".download.lock");
        while (::flock(turn.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            if (wasStopped()) return false;
            std::this_thread::sleep_for(kStopWatchInterval);
        }
        // A model that is already here, from whichever hub, needs no network. Any edition will do for a new job.
        if (model.patterns.empty() && (model.edition.empty() || visibleFilesIn(m_folder.checkpoints()).empty())) {
            const Json found = answerOf({m_engine, "inspect", "--json", "--", model.name});
            if (found.contains("geometry")) return !m_wasStopped;
        }
        std::vector<std::string> words{m_engine, "download", "--json", "--events", "--from=" + hub};
        if (!model.edition.empty()) words.push_back("--edition=" + model.edition);
        std::ranges::transform(model.patterns, std::back_inserter(words),
                               [](const std::string& pattern) { return "--include=" + pattern; });
        words.insert(words.end(), {"--", model.name});
        const Json answer = m_wasStopped ? Json() : answerOf(words);
        ::unlink(m_files.progress().c_str());
        if (!m_wasStopped && answer.contains("error")) throw Error(answer.at("error").get<Message>());
        return !m_wasStopped;
    }

private:
    bool wasStopped() {
        const std::vector<Command> commands = m_folder.takeCommands();
        if (std::ranges::count(commands, Command::Kind::Stop, &Command::kind) > 0) m_wasStopped = true;
        return m_wasStopped;
    }

    Json answerOf(const std::vector<std::string>& words) {
        Child child(Program{words});
        const std::jthread watcher([&](const std::stop_token& stop) {
            while (!stop.stop_requested() && !wasStopped()) std::this_thread::sleep_for(kStopWatchInterval);
            child.signal(SIGTERM);
        });
        Json answer;
        const Child::Ending ending = child.finish([&](const std::string& line) {
            const Json object = parseUntrusted(line);
            if (object.contains("event")) return noteProgress(line);
            if (object.is_object()) answer = object;
        });
        if (answer.is_null()) answer["error"] = Message{"engine_silent", {{"detail", ending.complaint}}};
        return answer;
    }

    void noteProgress(const std::string& line) const try {
        replaceQuickly(m_files.progress(), line);
    } catch (const Error&) {
        return;  // The download itself will say that the disk is full.
    }

    JobFolder m_folder;
    RunnerFiles m_files;
    fs::path m_engine;
    std::atomic<bool> m_wasStopped = false;
};

}  // namespace

void runHostedJob(const JobFolder& folder, const fs::path& engine) {
    const RunnerFiles files(folder);
    const Json orders = readJsonFile(files.orders());
    const Json provided{{"version", kOrdersVersion}, {"downloads", orders.at("downloads")}};
    if (readRecord(files.provided()) != provided) {
        ModelProvider provider(folder, engine);
        for (const Json& model : orders.at("downloads")) {
            if (!provider.provide(model.get<NeededDownload>(), orders.at("hub")))
                return EventLog(folder.events(), {}).write(RunStopped{});
        }
        writeFileAtomically(files.provided(), toLine(provided));
    }
    for (const char* token : {kHuggingFaceToken, kModelScopeToken}) ::unsetenv(token);
    ::execl(engine.c_str(), engine.c_str(), "train", folder.jobFile().c_str(), "--json", nullptr);
    throw Error("engine_missing", {{"path", engine}});
}

}  // namespace danlu::remote
