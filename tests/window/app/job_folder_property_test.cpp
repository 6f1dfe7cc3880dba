#include <QProcess>
#include <random>

#include "app/format.h"
#include "app/jobs/cleanup/reclaim.h"
#include "app/jobs/job_files.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "job/safekeeping.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using FolderContents = std::map<fs::path, std::string>;

FolderContents contentsOf(const fs::path& folder) {
    FolderContents contents;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file()) contents[entry.path().lexically_relative(folder)] = readFile(entry);
    }
    return contents;
}

/// Does random things to a job and its copies, and remembers what must survive them.
class JobWorld {
public:
    JobWorld(unsigned seed, std::string form) : m_random(seed), m_form(std::move(form)) {
        JobFile job(m_scratch.path());
        job.fill({{"output", "job-0"},
                  {"model.path", (sourceFolder() / "tests/golden/text_model").string()},
                  {"data.path", (sourceFolder() / "tests/formats/jobs-1/text-data").string()},
                  {"train.method", m_form == "full" ? "full" : "lora"},
                  {"export.form", m_form == "merged" ? "merged" : "adapter"},
                  {"train.save_every", 1},
                  {"train.keep_checkpoints", 1},
                  {"validation.share", 0},
                  {"parallel.devices", "cpu:1"},
                  {"preview.every", 2},
                  {"preview.max_tokens", 2}});
        m_jobs.push_back({m_scratch / "job-0"});
        m_scratch.write("job-0/job.toml", job.toToml());
        train(m_jobs.front(), false);
    }

    /// Throws if something is lost.
    void act(int action) {
        const std::size_t chosen = pick(m_jobs.size());
        scatter(m_jobs[chosen]);
        std::map<fs::path, FolderContents> others;
        for (const Tracked& job : m_jobs) others[job.root] = contentsOf(job.root);
        others.erase(m_jobs[chosen].root);

        Tracked& job = m_jobs[chosen];
        if (action < 2) train(job, action == 1);
        if (action == 2) exportOne(job);
        if (action == 3) cleanUp(job);
        if (action == 4) move(job);
        if (action == 5) copy(job);

        for (const auto& [root, before] : others) require(contentsOf(root) == before, "another job changed", root);
        for (const fs::path& place : m_oldPlaces) require(!fs::exists(place), "an old place was written to", place);
        for (const Tracked& each : m_jobs) check(each);
    }

    static constexpr int kActions = 6;

private:
    struct Tracked {
        fs::path root;
        FolderContents foreign;
        /// Saved LoRAs and finished results.
        FolderContents saved;
    };

    static void require(bool holds, const std::string& otherwise, const fs::path& path) {
        if (!holds) throw std::runtime_error(otherwise + ": " + path.string());
    }

    static int lastStepOf(const Tracked& job) {
        const std::map<int, fs::path> checkpoints = checkpointsOf(JobFolder(job.root));
        return checkpoints.empty() ? 0 : checkpoints.rbegin()->first;
    }

    static void runEngine(const QStringList& arguments, const std::function<void()>& onStep = {}) {
        QProcess engine;
        engine.start(toQString(programFolder() / "danlu-cli"), arguments + QStringList{"--json"});
        QByteArray output;
        while (engine.waitForReadyRead(-1)) {
            const QByteArray more = engine.readAll();
            if (onStep && more.contains(R"("event":"step")")) onStep();
            output += more;
        }
        engine.waitForFinished(-1);
        require(engine.exitStatus() == QProcess::NormalExit && engine.exitCode() == 0, "the engine failed",
                output.right(500).toStdString());
    }

    static void check(const Tracked& job) {
        const FolderContents now = contentsOf(job.root);
        for (const auto& [name, contents] : job.saved)
            require(now.contains(name) && now.at(name) == contents, "a result is lost", job.root / name);
        for (const auto& file : job.foreign) {
            const auto isIt = [&](const auto& found) {
                return found.second == file.second &&
                       (found.first == file.first || found.first.string().starts_with(file.first.string() + ".kept"));
            };
            require(std::ranges::any_of(now, isIt), "a foreign file is lost", job.root / file.first);
        }
    }

    std::size_t pick(std::size_t count) { return m_random() % count; }
    fs::path newPlace() { return m_scratch / ("place-" + std::to_string(++m_count)); }

    /// Into every folder, and under the names that the job will want next.
    void scatter(Tracked& job) {
        const std::string next = std::to_string(lastStepOf(job) + 1 + pick(2));
        std::vector<fs::path> names{"checkpoints/step-" + next + "/adapter_model.safetensors",
                                    "previews/step-" + std::string(6 - next.size(), '0') + next + "-0.txt",
                                    "results/step-" + next + "/model.safetensors",
                                    "checkpoints/.partial/mine",
                                    ".discarded/mine",
                                    "export/.git/HEAD",
                                    "trials/step-1-0123456789abcdef.txt"};
        const std::array usual{"README.md", "model.safetensors", "config.json", "notes.txt", ".hidden"};
        names.emplace_back(usual.at(pick(usual.size())));
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(job.root)) {
            if (entry.is_directory())
                names.push_back(entry.path().lexically_relative(job.root) / usual.at(pick(usual.size())));
        }
        for (const fs::path& name : names) {
            if (nameIsTaken(job.root / name) || job.foreign.contains(name)) continue;
            m_scratch.write(job.root / name, job.foreign[name] = "foreign " + std::to_string(++m_count));
        }
    }

    void train(Tracked& job, bool stops) {
        const JobFolder folder(job.root);
        const int steps = lastStepOf(job) + (stops ? 100'000 : 1 + static_cast<int>(pick(3)));
        runEngine({"train", toQString(folder.jobFile()), "--set", "train.steps=" + QString::number(steps)}, [&] {
            if (stops) folder.send({Command::Kind::Stop});
        });
        for (const auto& [name, contents] : contentsOf(job.root)) {
            const bool isLora = *name.begin() == "checkpoints" && name.filename() == "adapter_model.safetensors";
            if ((isLora || *name.begin() == "results") && !contents.starts_with("foreign"))
                job.saved.emplace(name, contents);
        }
        for (int step = 1; m_form != "full" && step <= lastStepOf(job); ++step) {
            const fs::path lora = "checkpoints/step-" + std::to_string(step) + "/adapter_model.safetensors";
            require(job.saved.contains(lora), "a LoRA was not kept", job.root / lora);
        }
    }

    void exportOne(const Tracked& job) {
        const int step = m_form == "full" ? resultsByStep(JobFolder(job.root)).begin()->first
                                          : 1 + static_cast<int>(pick(lastStepOf(job)));
        const fs::path output = newPlace();
        runEngine({"export", toQString(job.root), "--step", QString::number(step), "--output", toQString(output)});
        for (const auto& [name, contents] : contentsOf(output))
            require(!contents.starts_with("foreign"), "a foreign file was exported", name);
    }

    static void cleanUp(const Tracked& job) {
        using enum Reclaimable::Kind;
        for (const Reclaimable& files : reclaimableIn(JobFolder(job.root))) {
            if (files.kind == EarlierCheckpoints || files.kind == Previews) reclaim(JobFolder(job.root), files);
        }
    }

    void move(Tracked& job) {
        m_oldPlaces.push_back(std::exchange(job.root, newPlace()));
        fs::rename(m_oldPlaces.back(), job.root);
    }

    void copy(Tracked job) {
        const fs::path original = std::exchange(job.root, newPlace());
        const auto links = pick(2) == 0 ? fs::copy_options::create_hard_links : fs::copy_options::none;
        fs::copy(original, job.root, fs::copy_options::recursive | links);
        m_jobs.push_back(std::move(job));
    }

    Scratch m_scratch;
    std::mt19937 m_random;
    std::string m_form;
    std::vector<Tracked> m_jobs;
    std::vector<fs::path> m_oldPlaces;
    int m_count = 0;
};

}  // namespace

class JobFolderPropertyTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void foreignFilesAndSavedLorasSurviveAnySequence_data() {
        QTest::addColumn<unsigned>("seed");
        QTest::addColumn<QString>("form");
        const unsigned seeds = qEnvironmentVariableIsSet("DANLU_LONG_TESTS") ? 30 : 3;
        for (unsigned seed = 0; seed < seeds; ++seed) {
            const char* form = std::array{"adapter", "merged", "full"}.at(seed % 3);
            QTest::addRow("%s, seed %u", form, seed) << seed << form;
        }
    }

    static void foreignFilesAndSavedLorasSurviveAnySequence() {
        QFETCH(const unsigned, seed);
        QFETCH(const QString, form);
        // Each of train, stop, export, clean up, move and copy comes three times.
        std::vector<int> actions(3 * JobWorld::kActions);
        std::ranges::generate(actions, [count = 0]() mutable { return count++ % JobWorld::kActions; });
        std::ranges::shuffle(actions, std::mt19937(seed));
        try {
            JobWorld world(seed, form.toStdString());
            for (const int action : actions) world.act(action);
        } catch (const std::exception& loss) {
            QFAIL(loss.what());
        }
    }
};

const Suite<JobFolderPropertyTests> kJobFolderPropertySuite;

}  // namespace danlu::test

#include "job_folder_property_test.moc"
