#include "remote/server/hosted_job.h"

#include <algorithm>

#include "base/error.h"
#include "hardware/machine.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "protocol/ledger.h"
#include "protocol/stored_job.h"
#include "remote/child.h"
#include "remote/job_record.h"
#include "remote/launch_record.h"
#include "remote/server/job_runner.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

std::string newBytesOf(const fs::path& file, std::int64_t offset) {
    return offset >= 0 && sizeOf(file) > offset ? readSlice(file, offset, kLookBytes) : "";
}

/// A request to stop that is written before the run, since a full disk would take none and the job must still stop.
fs::path spareStopOf(const JobFolder& folder) {
    return folder.root() / ".stop.json";
}

void keepSpareStop(const JobFolder& folder) {
    folder.send({Command::Kind::Stop});
    for (const fs::path& name : visibleFilesIn(folder.commands()))
        renameDurably(folder.commands() / name, spareStopOf(folder));
}

void deliverCommand(const Command& command, const JobFolder& folder) try {
    folder.send(command);
} catch (const Error&) {
    // The others need room on the disk to be carried out, too.
    if (command.kind == Command::Kind::Stop) renameDurably(spareStopOf(folder), folder.commands() / "stop.json");
}

/// Returns whether they need not be sent again. An engine that is starting throws away the commands that it finds.
bool passOn(const Json& commands, const JobFolder& folder, Look::Engine engine) {
    for (const Json& each : commands) {
        const Command command{each.at("kind").get<Command::Kind>(), each.at("prompts")};
        const bool stopsStart = engine == Look::Engine::Starting && command.kind == Command::Kind::Stop &&
                                visibleFilesIn(folder.commands()).empty();
        if (engine == Look::Engine::Running || stopsStart) deliverCommand(command, folder);
    }
    return engine != Look::Engine::Starting;
}

}  // namespace

HostedJob::HostedJob(fs::path machineFolder, const std::string& name)
    : m_machineFolder(std::move(machineFolder)), m_folder(m_machineFolder / "jobs" / name) {
    if (!isJobName(name)) throw Error("remote.bad_request");
}

std::vector<HostedJob> HostedJob::allIn(const fs::path& machineFolder) {
    std::vector<HostedJob> jobs;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(machineFolder / "jobs", absent)) {
        if (const std::string name = entry.path().filename(); isJobName(name)) jobs.emplace_back(machineFolder, name);
    }
    return jobs;
}

bool HostedJob::isAlive() const {
    const std::optional<LaunchRecord> last = LaunchRecord::of(m_folder);
    return (last && last->alive) || m_folder.isRunning();
}

fs::path HostedJob::pathOf(const fs::path& name) const {
    if (!leadsDownwards(name)) throw Error("remote.bad_request");
    return m_folder.root() / name;
}

std::string HostedJob::set() const {
    std::error_code absent;
    return fs::read_symlink(inputs(), absent).parent_path().filename();
}

void HostedJob::release(const std::string& set) const {
    std::vector<std::string> inUse;
    std::ranges::transform(allIn(m_machineFolder), std::back_inserter(inUse), &HostedJob::set);
    storeIn(m_machineFolder).collect(set, inUse);
}

void HostedJob::keepProgress(const Manifest& manifest) const {
    const JobLock noEngine(m_folder);
    storeIn(m_machineFolder).handOver(manifest, m_folder.root());
    Ledger ledger(m_folder);
    for (const ManifestEntry& entry : manifest) {
        if (isPlainName(entry.name) && *entry.name.begin() != m_folder.checkpoints().filename())
            ledger.add(m_folder.root() / entry.name);
    }
    ledger.save();
}

void HostedJob::storeSettings(const std::string& text) const {
    // Its relative paths start at the job's folder.
    const fs::path sent = m_folder.root() / ".sent.toml";
    writeFileAtomically(sent, text);
    storeJob(m_folder, JobFile::readAsWritten(sent));
    ::unlink(sent.c_str());
}

void HostedJob::launch(const Json& request, const fs::path& engine) const {
    const Store store = storeIn(m_machineFolder);
    const Descriptor turn = store.lock();
    const RunnerFiles files(m_folder);
    if (const Json last = readRecord(files.orders());
        isAlive() || (last.is_object() && last.value("id", Json()) == request.at("launch")))
        return;
    const std::string wanted = request.at("set");
    if (!store.hasSet(wanted)) throw Error("remote.send_again");
    makeFolder(m_folder.root());
    const std::string before = set();
    std::error_code error;
    fs::remove(inputs(), error);
    fs::create_directory_symlink((store.setFolder(wanted) / "inputs").lexically_relative(m_folder.root()), inputs(),
                                 error);
    if (error) failWriting(inputs(), error.value());
    release(before);
    storeSettings(request.at("settings"));
    std::ignore = m_folder.takeCommands();
    keepSpareStop(m_folder);
    const Descriptor alive = LaunchRecord::begin(m_folder);
    writeFileAtomically(files.orders(), toLine({{"version", kOrdersVersion},
                                                {"id", request.at("launch")},
                                                {"downloads", request.at("downloads")},
                                                {"hub", request.at("hub")}}));
    // The token is only ever in the runner's environment, never on this disk.
    const Program runner{{engine, "serve", "--run", m_folder.root()}, request.at("environment"), m_machineFolder};
    startDetached(runner, alive, m_folder.engineLog());
}

std::vector<SavedCheckpoint> HostedJob::savedCheckpoints(const std::set<int>& stars, int fetchedStep) const {
    std::vector<SavedCheckpoint> saved;
    for (const auto& [step, checkpoint] : checkpointsIn(m_folder)) {
        saved.push_back({step, modifiedAt(checkpoint.record()), sizeOf(checkpoint.state()) > 0});
        try {
            // A star keeps the engine from pruning a state that is on its way, while there is room for the next.
            const bool isWanted = stars.contains(step) || (step == fetchedStep && freeDiskBytes(checkpoint.root()) >
                                                                                      2 * sizeOf(checkpoint.state()));
            if (isStarred(checkpoint) != isWanted) setStarred(checkpoint, isWanted);
        } catch (const Error&) {
            continue;  // A full disk must not keep the job's news back.
        }
    }
    return saved;
}

Frame HostedJob::look(const Json& request) const {
    // The engine is looked at first: one that is gone by now has already written its last.
    const std::optional<LaunchRecord> last = LaunchRecord::of(m_folder);
    const bool lives = (last && last->alive) || m_folder.isRunning();
    const bool hasSpoken = !last || last->hasSpoken(m_folder);
    const RunnerFiles files(m_folder);
    const Json orders = readRecord(files.orders());

    Look look{.exists = sizeOf(m_folder.jobFile()) >= 0, .root = m_folder.root()};
    if (lives) look.engine = hasSpoken ? Look::Engine::Running : Look::Engine::Starting;
    if (orders.is_object()) look.launch = orders.value("id", "");
    if (!lives && !hasSpoken) look.failure = last->failure(m_folder);
    if (const Json progress = lives && !hasSpoken ? readRecord(files.progress()) : Json(); progress.is_object())
        look.download = progress.get<PhaseProgress>();
    try {
        look.tookCommands = passOn(request.at("commands"), m_folder, look.engine);
    } catch (const Error&) {
        look.tookCommands = false;  // They are sent again until the disk has room.
    }
    look.commandsWait = lives && !visibleFilesIn(m_folder.commands()).empty();
    look.checkpoints = savedCheckpoints(request.at("stars"), request.at("fetched_step"));
    for (const std::string& name : sideFileNames()) {
        if (const std::int64_t stamp = modifiedAt(m_folder.root() / name); stamp != 0) look.sideFiles[name] = stamp;
    }
    const std::string events = newBytesOf(m_folder.events(), request.at("events"));
    look.eventBytes = std::ssize(events);
    look.eventFileBytes = sizeOf(m_folder.events());
    look.logFileBytes = sizeOf(m_folder.engineLog());
    return {look, events + newBytesOf(m_folder.engineLog(), request.at("log"))};
}

Json HostedJob::list(const fs::path& name) const {
    const fs::path path = pathOf(name);
    // A checkpoint's state can take minutes to read, and its record has the checksum from when it was written.
    const bool isCheckpoint = path.parent_path() == m_folder.checkpoints();
    const Json recorded = isCheckpoint ? CheckpointFolder(path).checksums() : Json::object();
    Json files = Json::array();
    const auto add = [&](const fs::path& file, const Json& known) {
        if (std::error_code absent; !fs::is_regular_file(fs::symlink_status(m_folder.root() / file, absent))) return;
        const std::string checksum =
            known.is_string() ? known.get<std::string>() : Checksum::ofFile(m_folder.root() / file);
        files.push_back({{"name", file}, {"bytes", sizeOf(m_folder.root() / file)}, {"checksum", checksum}});
    };
    add(name, nullptr);
    for (const fs::path& inner : visibleFilesIn(path)) {
        if (!isCheckpoint || recorded.contains(inner.string()) || path / inner == CheckpointFolder(path).record())
            add(name / inner, recorded.value(inner.string(), Json()));
    }
    return files;
}

void HostedJob::remove() const {
    const Descriptor turn = storeIn(m_machineFolder).lock();
    if (isAlive()) throw Error("job_running", {{"path", m_folder.root()}});
    const std::string before = set();
    std::error_code error;
    fs::remove_all(m_folder.root(), error);
    if (error) failWriting(m_folder.root(), error.value());
    release(before);
}

}  // namespace danlu::remote
