#include "runner/acceptance/acceptance_run.h"

#include "base/error.h"
#include "base/installation.h"
#include "runner/acceptance/child_process.h"
#include "runner/acceptance/report.h"
#include "runner/probes/card_rates.h"
#include "runner/probes/link_probe.h"
#include "runner/stopwatch.h"

namespace danlu::acceptance {
namespace {

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::string name = (fs::absolute(fs::temp_directory_path()) / "danlu-selftest-XXXXXX").string();
        if (::mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
        m_path = name;
    }
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(m_path, ignored);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    [[nodiscard]] const fs::path& path() const { return m_path; }

private:
    fs::path m_path;
};

Json failure(const Message& cause) {
    return {{"passed", false}, {"error", cause}};
}

/// The checks take much of a card, and could run a job out of memory.
void requireIdleGpus(const Testbed& testbed) {
    for (const Gpu& gpu : testbed.machine.gpus) {
        if (gpu.ownBytes > 0 && std::ranges::count(testbed.ranks, gpu.uuid, &RankDevice::uuid) > 0) {
            throw InputError("selftest.gpu_busy", {{"index", gpu.index}});
        }
    }
}

/// The worker's cache is the scratch folder, so the planner learns of its measurements from here.
void rememberMeasurements(const Testbed& testbed, const Json& result) {
    if (result.contains("rates")) rememberRates(testbed.ranks, result.at("rates"));
    if (result.contains("link_bytes_per_second")) rememberLinkSpeed(testbed.ranks, result.at("link_bytes_per_second"));
}

}  // namespace

Json superviseChecks(const Request& request, const fs::path& file, const ResultListener& listen,
                     const std::function<bool()>& isStopped) {
    const TemporaryFolder scratch;
    const Testbed testbed(request.devices, request.isShort, scratch.path());
    requireIdleGpus(testbed);
    const Checks checks = allChecks(testbed);
    const std::chrono::minutes limit(testbed.hasGpus() ? 5 : 30);
    Report report(file, testbed, checks.size());
    std::optional<ChildProcess> worker;
    bool hasHungInNccl = false;
    for (std::size_t index = 0; index < checks.size() && !isStopped(); ++index) {
        const Check& check = checks[index];
        const Stopwatch watch;
        Json result;
        try {
            // Each further check of a link that hangs would wait just as long.
            if (hasHungInNccl && check.kind == "link") throw Error("selftest.link_hung");
            if (!worker) {
                std::vector<std::string> words{"selftest",  "--full",        "--json",
                                               "--devices", request.devices, "--from=" + std::to_string(index)};
                if (request.isShort) words.emplace_back("--short");
                worker.emplace(words, scratch.path());
            }
            result = worker->next(limit).value_or(failure({"selftest.crashed"}));
        } catch (const Error& error) {
            result = failure(error.message());
            hasHungInNccl = hasHungInNccl || check.kind == "link";
        }
        if (isStopped()) break;
        if (result.contains("error")) worker.reset();
        result.update({{"name", check.name},
                       {"kind", check.kind},
                       {"passed", result.value("passed", false)},
                       {"seconds", watch.seconds()}});
        if (!check.family.empty()) result["family"] = check.family;
        rememberMeasurements(testbed, result);
        listen(report.add(result));
    }
    return report.json();
}

void runChecksFrom(std::size_t first, const Request& request, const ResultListener& print) {
    const Testbed testbed(request.devices, request.isShort, cacheFolder());
    Checks checks = allChecks(testbed);
    makePrivateFolder(testbed.scratch);
    const fs::path kernelsRan = testbed.scratch / "kernels-ran";
    for (std::size_t index = first; index < checks.size(); ++index) {
        try {
            // The first check chooses the kernels, as a job does. If it broke a worker, the others do without it.
            if (index == first && first > 0 && fs::exists(kernelsRan)) checks.front().run();
            // What only this check still needs goes with it.
            const Json result = std::exchange(checks[index].run, {})();
            if (index == 0) writeFileAtomically(kernelsRan, "");
            print(result);
        } catch (const std::exception& error) {
            return print(failure(describe(error)));
        }
    }
}

}  // namespace danlu::acceptance
