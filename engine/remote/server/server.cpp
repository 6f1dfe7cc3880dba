#include "remote/server/server.h"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <future>
#include <list>
#include <thread>

#include "base/download_folders.h"
#include "base/error.h"
#include "job/job_file.h"
#include "job/safekeeping.h"
#include "remote/child.h"
#include "remote/server/hosted_job.h"
#include "remote/server/shutdown.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

/// A window is heard every few seconds, so one that is silent for this long has lost its network.
constexpr std::chrono::seconds kWindowsLongestSilence{120};
/// Only a manifest comes near it.
constexpr std::int64_t kLargestRequest = 256 << 20;

class Server {
public:
    Server(int output, fs::path engine) : m_output(output), m_engine(std::move(engine)) {}

    void run(int input) {
        if (!writeGreeting(m_output, Greeting::own())) return;
        const std::jthread heart([this](const std::stop_token& stop) { beat(stop); });
        std::list<std::future<void>> work;
        while (std::optional<Frame> request = readFrame(input, kLargestRequest, kWindowsLongestSilence)) {
            const Json op = request->header.value("op", Json());
            if (op.is_null()) continue;
            // These depend on their order, and the others may take long.
            if (op == "open" || op == "put" || op == "run" || op == "input" || op == "signal") {
                if (std::function<Frame()> rest = beginInOrder(*request))
                    work.push_back(std::async(std::launch::async, &Server::answer, this, request->header, rest));
            } else {
                work.push_back(std::async(std::launch::async, [this, frame = std::move(*request)] {
                    answer(frame.header, [&] { return carryOut(frame); });
                }));
            }
            std::erase_if(work, [](const std::future<void>& each) {
                return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
            });
        }
        const std::scoped_lock lock(m_childrenMutex);
        for (const auto& [number, child] : m_children) child->signal(SIGTERM);
    }

private:
    void send(const Frame& frame) {
        const std::string bytes = encode(frame);
        const std::scoped_lock lock(m_outputMutex);
        m_isHeard = m_isHeard && writeBytes(m_output, bytes, kWindowsLongestSilence);
    }

    void beat(const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleep;
        while (!sleep.wait_for(lock, stop, std::chrono::seconds(3), [&] { return stop.stop_requested(); })) send({});
    }

    void answer(const Json& request, const std::function<Frame()>& work) {
        Frame frame;
        try {
            frame = work();
        } catch (const std::exception& error) {
            frame.header["error"] = describe(error);
        }
        frame.header["id"] = request.value("id", Json());
        send(frame);
    }

    /// Answers the request, or else returns what is left to do before it can be answered.
    std::function<Frame()> beginInOrder(const Frame& request) {
        const Json& header = request.header;
        if (header.at("op") != "run") {
            answer(header, [&] { return carryOut(request); });
            return {};
        }
        try {
            return beginCommand(header);
        } catch (const std::exception& error) {
            return [failure = describe(error)]() -> Frame { throw Error(failure); };
        }
    }

    void open(const std::string& named) {
        const char* given = std::getenv("HOME");
        const fs::path home = given != nullptr ? given : fs::current_path();
        const std::string inHome = named.starts_with("~/") || named == "~" ? "." + named.substr(1) : named;
        m_folder = (home / (named.empty() ? ".danlu" : inHome) / "").lexically_normal().parent_path();
        makeFolder(m_folder);
        // Other users of this machine have no business with the datasets.
        for (const char* inner : {"store", "jobs"}) {
            if (!nameIsTaken(m_folder / inner)) makePrivateFolder(m_folder / inner);
        }
        // A folder that was named is on the large disk. A choice that was made on this machine stands.
        if (!named.empty() && downloadFolders().empty()) chooseDownloadFolder(m_folder / "models");
    }

    [[nodiscard]] const fs::path& folder() const {
        if (m_openFailure) throw Error(*m_openFailure);
        return m_folder;
    }

    Frame carryOut(const Frame& request) {
        const Json& header = request.header;
        const std::string op = header.at("op");
        if (op == "open") {
            try {
                m_openFailure.reset();
                open(header.at("folder"));
            } catch (const Error& error) {
                m_openFailure = error.message();
            }
        } else if (op == "input" || op == "signal") {
            const std::scoped_lock lock(m_childrenMutex);
            const auto found = m_children.find(header.at("run"));
            if (found == m_children.end()) return {};
            op == "input" ? found->second->write(request.payload)
                          : found->second->signal(header.at("kill").get<bool>() ? SIGKILL : SIGTERM);
        } else if (op == "shut_down") {
            if (std::ranges::any_of(HostedJob::allIn(folder()), &HostedJob::isAlive)) throw Error("remote.still_busy");
            // The machine may be off before the answer leaves it.
            send({{{"id", header.at("id")}, {"more", true}}});
            shutDownMachine();
        } else {
            return header.contains("job") ? serveJob(op, request) : serveStore(op, request);
        }
        return {};
    }

    [[nodiscard]] Frame serveStore(const std::string& op, const Frame& request) const {
        const Json& header = request.header;
        const Store store = HostedJob::storeIn(folder());
        if (op == "has_set") return {{{"present", store.hasSet(header.at("set"))}}};
        if (op == "offer") return {{{"missing", store.missingOf(decodeManifest(request.payload))}}};
        if (op == "put") {
            store.put(header.at("checksum"), header.at("bytes"), header.at("offset"), request.payload);
        } else if (op == "keep_set") {
            store.keepSet(request.payload);
        } else {
            throw Error("remote.bad_request");
        }
        return {};
    }

    [[nodiscard]] Frame serveJob(const std::string& op, const Frame& request) const {
        const Json& header = request.header;
        const HostedJob job(folder(), header.at("job"));
        const fs::path name = header.value("name", "");
        if (op == "look") return job.look(header);
        if (op == "list") return {{{"files", job.list(name)}}};
        if (op == "read") {
            const std::int64_t count = std::min(header.at("count").get<std::int64_t>(), kLargestSlice);
            if (sizeOf(job.pathOf(name)) < 0) return {};
            return {.payload = readSlice(job.pathOf(name), header.at("offset"), count)};
        }
        if (op == "keep_progress") {
            job.keepProgress(decodeManifest(request.payload));
        } else if (op == "launch") {
            job.launch(header, m_engine);
        } else if (op == "discard") {
            fs::remove_all(job.pathOf(name));
        } else if (op == "remove") {
            job.remove();
        } else {
            throw Error("remote.bad_request");
        }
        return {};
    }

    /// An argument is text, or names a path of the job's.
    [[nodiscard]] std::string argumentOf(const Json& argument, const Json& request) const {
        if (argument.is_string()) return argument;
        const HostedJob job(folder(), request.at("job"));
        if (sizeOf(job.folder().jobFile()) < 0) throw Error("remote.job_gone");
        if (argument.contains("setting")) return JobFile::read(job.folder().jobFile()).at(argument.at("setting"));
        if (argument.contains("output")) {
            const fs::path path = job.pathOf(argument.at("output").get<std::string>());
            makeFolderFor(path);
            return path;
        }
        const fs::path name = argument.at("input").get<std::string>();
        const fs::path path = name == "." ? job.folder().root() : job.pathOf(name);
        if (!nameIsTaken(path)) throw Error("remote.job_gone");
        return path;
    }

    std::function<Frame()> beginCommand(const Json& request) {
        Program program{{m_engine, request.at("command")}, request.at("environment"), folder()};
        std::shared_ptr<PartialFolder> scratch;
        if (request.contains("settings")) {
            scratch = std::make_shared<PartialFolder>(folder() / "jobs");
            program.words.push_back(JobFolder(scratch->path()).jobFile());
            writeFileAtomically(program.words.back(), request.at("settings").get<std::string>());
        }
        for (const Json& argument : request.at("words")) program.words.push_back(argumentOf(argument, request));
        const auto child = std::make_shared<Child>(program);
        const std::int64_t number = request.at("id");
        const std::scoped_lock lock(m_childrenMutex);
        m_children[number] = child;
        return [this, child, number, scratch] {
            const Child::Ending ending = child->finish([&](std::string line) {
                if (std::ssize(line) <= kLargestSlice) send({{{"id", number}, {"more", true}}, std::move(line)});
            });
            const std::scoped_lock ended(m_childrenMutex);
            m_children.erase(number);
            return Frame{{{"complaint", ending.complaint}}};
        };
    }

    int m_output;
    fs::path m_engine;
    std::mutex m_outputMutex;
    bool m_isHeard = true;
    /// The first request sets these, before any other thread reads them.
    fs::path m_folder;
    std::optional<Message> m_openFailure = Message{"remote.bad_request"};
    std::mutex m_childrenMutex;
    std::map<std::int64_t, std::shared_ptr<Child>> m_children;
};

}  // namespace

void serve(int input, int output, const fs::path& engine) {
    Server(output, engine).run(input);
}

}  // namespace danlu::remote
