#include "app/dataset/dataset_model.h"

#include <QElapsedTimer>
#include <algorithm>

#include "app/format.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "base/installation.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/quality/quality_flags.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

using Task = Background::Task;
using Deliver = std::function<void(std::shared_ptr<const Dataset> dataset, int done)>;

/// With `showsProgress`, also delivers copies on the way, so seldom that copying takes a small share of the time.
void scanInto(const Deliver& deliver, const Task& task, const fs::path& path, const Reading& reading, bool showsNames,
              bool showsProgress, bool checksQuality) {
    constexpr qint64 kLeastMilliseconds = 400;
    constexpr qint64 kItemsPerMillisecond = 25;
    const FirstItemsCallback showFirst = [&](Dataset first) {
        deliver(std::make_shared<Dataset>(std::move(first)), 0);
    };
    auto dataset = std::make_shared<Dataset>(openDataset(path, reading, showsNames ? showFirst : nullptr));
    if (showsNames) deliver(std::make_shared<Dataset>(*dataset), 0);
    QElapsedTimer clock;
    clock.start();
    examineDataset(*dataset, [&](int done, int total) {
        if (showsProgress && done < total && clock.hasExpired(kLeastMilliseconds + total / kItemsPerMillisecond)) {
            deliver(std::make_shared<Dataset>(*dataset), done);
            clock.restart();
        }
        return !task.cancelled();
    });
    if (checksQuality) {
        // New files take a while, so the items are shown without their flags meanwhile.
        bool isShown = false;
        clock.restart();
        const auto unflagged = std::make_shared<Dataset>(*dataset);
        flagQuality(*dataset, [&](int, int) {
            if (clock.hasExpired(kLeastMilliseconds) && !std::exchange(isShown, true))
                deliver(unflagged, static_cast<int>(unflagged->items.size()));
            return !task.cancelled();
        });
    }
    deliver(dataset, static_cast<int>(dataset->items.size()));
}

JobFile withChoices(JobFile job, const Json& choices) {
    for (const auto& [key, value] : choices.items()) {
        job.erase(key);
        if (!value.is_null()) job.set(key, value);
    }
    return job;
}

}  // namespace

struct DatasetModel::Fitted {
    Dataset dataset;
    DatasetSummary summary;
    Scan scan;
    QByteArrayList uncounted;
    std::optional<Target> target;
    std::vector<Target> furtherTargets;
    std::vector<SourceGroup> groups;
};

DatasetModel::DatasetModel(EngineHost& host)
    : m_host(host), m_target(Target::from(m_job, {}, {})), m_history(std::make_shared<EditHistory>()), m_tokens(host) {
    connect(&m_tokens, &TokenCounter::learned, this, &DatasetModel::refit);
}

DatasetModel::~DatasetModel() {
    m_splitting.request_stop();
}

void DatasetModel::open(const fs::path& path) {
    if (path != m_path) {
        std::exchange(m_splitting, {}).request_stop();
        m_history = std::make_shared<EditHistory>();
        const Json choices = std::exchange(m_choices, Json::object());
        for (const auto& choice : choices.items()) m_job.erase(choice.key());
        m_editing = {.unsaved = m_editing.unsaved};
        m_checksQuality = false;
        m_furtherTargets.clear();
    }
    m_path = path;
    std::error_code ignored;
    const fs::path full = fs::absolute(path == kStarter ? starterDatasetFolder() : path, ignored).lexically_normal();
    m_folder = ((fs::is_directory(full, ignored) ? full : full.parent_path()) / "").native();
    m_scanner.cancel();
    m_fitter.cancel();
    discard(std::move(m_scanned));
    m_thumbnails.clear();
    Fitted nothing{.scan = {.running = !path.empty()}};
    m_isScanning = false;
    show(nothing);
    Q_EMIT editingChanged();
    askModel();
    refresh();
}

void DatasetModel::refresh() {
    // After the last save, the scan starts by itself.
    if (m_path.empty() || m_editing.unsaved > 0 || m_isScanning) return;
    // One that is still checking pictures could otherwise deliver after this one.
    m_scanner.cancel();
    m_isScanning = true;
    m_isCurrent = false;
    const fs::path source = m_path == kStarter ? starterDatasetFolder() : m_path;
    m_scanner.start([this, source, reading = reading(), isEmpty = m_items.empty(), isFirst = m_scan.running,
                     checks = m_checksQuality](const Task& task) {
        const Deliver deliver = [&](const std::shared_ptr<const Dataset>& dataset, int done) {
            task.post([this, dataset, done] { receive(dataset, done); });
        };
        try {
            if (!task.cancelled()) scanInto(deliver, task, source, reading, isEmpty, isFirst, checks);
        } catch (const std::exception& error) {
            task.post([this, message = describe(error)] {
                m_fitter.cancel();
                discard(std::move(m_scanned));
                m_isScanning = false;
                Fitted failed{.scan = {.error = message}};
                show(failed);
            });
        }
    });
}

void DatasetModel::scanAgain() {
    refresh();
    Q_EMIT edited();
}

void DatasetModel::restartScan() {
    m_isScanning = false;
    refresh();
}

void DatasetModel::takeUpChanges(const fs::path& dataset, bool isFinal) {
    for (const auto& further : m_further) further->takeUpChanges(dataset, isFinal);
    if (dataset != m_path) return;
    if (!isFinal) return refresh();
    restartScan();
    Q_EMIT edited();
}

void DatasetModel::checkQuality() {
    if (!std::exchange(m_checksQuality, true)) restartScan();
}

void DatasetModel::setJob(const JobFile& job) {
    if (job.values() == m_job.values()) return;
    const Reading before = reading();
    m_job = job;
    askModel();
    if (reading() != before) restartScan();
    refit();
}

void DatasetModel::choose(const Json& values) {
    if (m_chooseInJob) return m_chooseInJob(values);
    m_choices.update(values);
    setJob(withChoices(m_job, values));
    Q_EMIT chosen(values);
}

void DatasetModel::adoptChoicesOf(const DatasetModel& other) {
    if (const Json choices = other.m_choices; !choices.empty()) choose(choices);
}

Reading DatasetModel::reading() const {
    if (m_givenTarget) return Reading::of(m_givenTarget->source);
    // Neither of these changes the reading, and either may be refused while it is being typed.
    JobFile job = m_job;
    for (const char* key : {"data.sources", "data.trim_end"}) job.erase(key);
    return Reading::of(readSources(job).front());
}

void DatasetModel::setTentativeJob(JobFile job) {
    m_isTentative = true;
    // Those are the sources of the job's own dataset.
    if (job.values().value("data.path", "") != m_path) job.erase("data.sources");
    setJob(withChoices(std::move(job), m_choices));
}

std::optional<Medium> DatasetModel::mediumOfOwnJob() const {
    if (!m_tokens.known().defaults.empty()) return m_tokens.known().input.medium;
    return m_job.has("goal") ? std::optional(mediumOfGoal(m_job.at("goal"))) : std::nullopt;
}

std::optional<Medium> DatasetModel::wantedMedium() const {
    if (m_givenTarget) return m_givenTarget->medium;
    return m_isTentative ? std::nullopt : mediumOfOwnJob();
}

Medium DatasetModel::mediumToFit() const {
    const Medium found = m_scanned ? m_scanned->medium() : m_medium;
    const Medium ofJob = mediumOfOwnJob().value_or(found);
    // Pictures serve two media, between which even a tentative job decides. Mostly clips mean video.
    const auto isClip = [](const DatasetItem& item) { return item.hasDuration(); };
    const bool suitsJob = datasetTypeOf(ofJob).scanner == datasetTypeOf(found).scanner && m_scanned &&
                          2 * std::ranges::count_if(m_scanned->items, isClip) < std::ssize(m_scanned->items);
    return wantedMedium().value_or(suitsJob ? ofJob : found);
}

bool DatasetModel::hasModel() const {
    const TokenCounter::Knowledge& known = m_tokens.known();
    return m_tokens.hasModel() && (known.defaults.empty() || known.input.medium == m_medium);
}

void DatasetModel::askModel() {
    QStringList arguments;
    if (!m_path.empty() && m_job.has("model.path")) {
        arguments << QString::fromStdString(m_job.at("model.path"));
        for (const auto& [key, value] : m_job.values().items()) {
            if (!key.starts_with("model.") || key == "model.path") continue;
            arguments << "--set" << QString::fromStdString(key + "=" + toLine(value));
        }
    }
    m_tokens.setModel(arguments);
}

void DatasetModel::receive(std::shared_ptr<const Dataset> scanned, int done) {
    m_isScanning = done < std::ssize(scanned->items);
    discard(std::exchange(m_scanned, std::move(scanned)));
    m_examined = done;
    refit();
}

void DatasetModel::refit() {
    TokenCounter::Knowledge known = m_tokens.known();
    const Medium medium = mediumToFit();
    if (known.input.medium != medium) known = {.input = {medium}};
    std::optional<Message> refusal;
    try {
        // This refuses what is wrong with any source, which the fitting below could not report.
        readSources(m_job);
        const Target uncapped = Target::from(m_job, known.defaults, known.input);
        if (!m_scanned) m_target = m_givenTarget.value_or(uncapped);
    } catch (const InputError& error) {
        refusal = error.message();
    }
    if (!m_scanned) return;
    m_isCurrent = false;
    m_fitter.cancel();
    m_fitter.start([this, scanned = m_scanned, done = m_examined, job = m_job, last = m_givenTarget.value_or(m_target),
                    isGiven = m_givenTarget.has_value(), known, refusal](const Task& task) {
        if (task.cancelled()) return;
        const auto fitted = std::make_shared<Fitted>(Fitted{.dataset = *scanned});
        const std::vector<Target> targets =
            refusal || isGiven ? std::vector{last} : Target::ofSources(job, known.defaults, known.input, scanned.get());
        fitted->target = targets.front();
        fitted->furtherTargets.assign(targets.begin() + 1, targets.end());
        applyTarget(fitted->dataset, *fitted->target, [&](const std::string& caption) {
            const std::optional<CaptionLength> length = known.lengthOf(caption);
            if (!length && known.limit > 0) fitted->uncounted << QByteArray::fromStdString(caption);
            return length;
        });
        fitted->summary = DatasetSummary::of(fitted->dataset);
        fitted->groups = groupsOf(fitted->dataset, *fitted->target);
        const int total = static_cast<int>(scanned->items.size());
        fitted->scan = {.running = done < total, .done = done, .total = total, .notes = fitted->dataset.notes};
        if (refusal) fitted->scan.notes.push_back(*refusal);
        task.post([this, fitted] { show(*fitted); });
    });
}

void DatasetModel::show(Fitted& fitted) {
    std::vector<DatasetItem>& items = fitted.dataset.items;
    const auto nativePath = [](const DatasetItem& item) -> const std::string& { return item.path.native(); };
    const bool renumbered = !std::ranges::equal(items, m_items, {}, nativePath, nativePath);
    discard(std::make_shared<std::vector<DatasetItem>>(std::exchange(m_items, std::move(items))));
    if (!m_items.empty()) m_medium = fitted.dataset.medium();
    if (fitted.target) m_target = *fitted.target;
    m_summary = fitted.summary;
    m_groups = std::move(fitted.groups);
    m_furtherTargets = std::move(fitted.furtherTargets);
    updateSources();
    m_scan = fitted.scan;
    m_isCurrent = !m_isScanning;
    m_tokens.countAll(std::move(fitted.uncounted));
    Q_EMIT itemsChanged(renumbered);
    Q_EMIT scanChanged();
}

void DatasetModel::discard(std::shared_ptr<const void> large) {
    m_fitter.start([large = std::move(large)](const Task&) {});
}

fs::path DatasetModel::firstUndecodedFile() const {
    std::vector<Message> problems = m_scan.notes;
    if (m_scan.error) problems.push_back(*m_scan.error);
    if (m_summary.problems.contains(ProblemKind::Encoding)) {
        const auto isUndecoded = [](const DatasetItem& item) { return hasProblem(item, ProblemKind::Encoding); };
        problems = std::ranges::find_if(m_items, isUndecoded)->problems;
    }
    const auto found = std::ranges::find_if(problems, isEncodingProblem);
    return found == problems.end() ? "" : found->arguments.value("path", "");
}

QString DatasetModel::nameOf(const DatasetItem& item) const {
    const std::string& path = item.path.native();
    return QString::fromStdString(path.starts_with(m_folder) ? path.substr(m_folder.size()) : path) +
           QString::fromStdString(placeInFile(item));
}

QString DatasetModel::explain(const std::vector<Message>& problems) const {
    QString text = sayAll(problems);
    return m_folder.size() > 1 ? text.remove(QString::fromStdString(m_folder)) : text;
}

}  // namespace danlu
