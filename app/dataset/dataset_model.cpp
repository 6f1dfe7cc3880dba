#include "app/dataset/dataset_model.h"

#include <QElapsedTimer>
#include <algorithm>
#include <unordered_map>

#include "app/format.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "base/installation.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splitting.h"

namespace danlu {
namespace {

using Task = Background::Task;
using Deliver = std::function<void(std::shared_ptr<const Dataset> dataset, int done)>;

/// With `showsProgress`, also delivers copies on the way, so seldom that copying takes a small share of the time.
void scanInto(const Deliver& deliver, const Task& task, const fs::path& path, const Reading& reading, bool showsNames,
              bool showsProgress) {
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
    deliver(dataset, static_cast<int>(dataset->items.size()));
}

std::string keyOf(const CaptionPlace& place) {
    return place.file.native() + ':' + std::to_string(place.row) + ':' + place.name;
}

}  // namespace

struct DatasetModel::Fitted {
    Dataset dataset;
    DatasetSummary summary;
    Scan scan;
    QByteArrayList uncounted;
    std::optional<Target> target;
};

DatasetModel::DatasetModel(EngineHost& host)
    : m_target(Target::from(m_job, {}, {})), m_history(std::make_shared<EditHistory>()), m_tokens(host) {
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
    m_isScanning = true;
    m_isCurrent = false;
    const fs::path source = m_path == kStarter ? starterDatasetFolder() : m_path;
    m_scanner.start(
        [this, source, reading = reading(), isEmpty = m_items.empty(), isFirst = m_scan.running](const Task& task) {
            const Deliver deliver = [&](const std::shared_ptr<const Dataset>& dataset, int done) {
                task.post([this, dataset, done] { receive(dataset, done); });
            };
            try {
                if (!task.cancelled()) scanInto(deliver, task, source, reading, isEmpty, isFirst);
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

void DatasetModel::setJob(const JobFile& job) {
    if (job.values() == m_job.values()) return;
    const Reading before = reading();
    m_job = job;
    askModel();
    if (reading() != before) {
        m_scanner.cancel();
        m_isScanning = false;
        refresh();
    }
    refit();
}

void DatasetModel::choose(const std::string& key, const std::string& value) {
    JobFile job = m_job;
    job.set(key, value);
    m_choices[key] = value;
    setJob(job);
    Q_EMIT chosen({{key, value}});
}

void DatasetModel::adoptChoicesOf(const DatasetModel& other) {
    const Json choices = other.m_choices;
    for (const auto& [key, value] : choices.items()) choose(key, value);
}

Reading DatasetModel::reading() const {
    const Json& values = m_job.values();
    Reading reading{values.value("data.encoding", "")};
    if (values.contains("data.caption")) reading.caption = values.at("data.caption");
    return reading;
}

void DatasetModel::setTentativeJob(JobFile job) {
    m_isTentative = true;
    for (const auto& [key, value] : m_choices.items()) job.set(key, value);
    setJob(job);
}

std::optional<Medium> DatasetModel::wantedMedium() const {
    if (m_isTentative) return std::nullopt;
    if (!m_tokens.known().defaults.empty()) return m_tokens.known().input.medium;
    return m_job.has("goal") ? std::optional(mediumOfGoal(m_job.at("goal"))) : std::nullopt;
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
    const Medium medium = wantedMedium().value_or(m_scanned ? m_scanned->medium() : m_medium);
    if (known.input.medium != medium) known = {.input = {medium}};
    std::optional<Message> refusal;
    try {
        // This refuses what is wrong with any source, which the fitting below could not report.
        readSources(m_job);
        const Target uncapped = Target::from(m_job, known.defaults, known.input);
        if (!m_scanned) m_target = uncapped;
    } catch (const InputError& error) {
        refusal = error.message();
    }
    if (!m_scanned) return;
    m_isCurrent = false;
    m_fitter.cancel();
    m_fitter.start(
        [this, scanned = m_scanned, done = m_examined, job = m_job, last = m_target, known, refusal](const Task& task) {
            if (task.cancelled()) return;
            const auto fitted = std::make_shared<Fitted>(Fitted{.dataset = *scanned});
            fitted->target = refusal ? last : Target::from(job, known.defaults, known.input, scanned.get());
            applyTarget(fitted->dataset, *fitted->target, [&](const std::string& caption) {
                const std::optional<CaptionLength> length = known.lengthOf(caption);
                if (!length && known.limit > 0) fitted->uncounted << QByteArray::fromStdString(caption);
                return length;
            });
            fitted->summary = DatasetSummary::of(fitted->dataset);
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
    m_scan = fitted.scan;
    m_isCurrent = !m_isScanning;
    m_tokens.countAll(std::move(fitted.uncounted));
    Q_EMIT itemsChanged(renumbered);
    Q_EMIT scanChanged();
}

void DatasetModel::discard(std::shared_ptr<const void> large) {
    m_fitter.start([large = std::move(large)](const Task&) {});
}

void DatasetModel::saveCaptions(std::vector<CaptionEdit> edits) {
    if (edits.empty()) return;
    std::unordered_map<std::string, const std::string*> captions;
    for (const CaptionEdit& each : edits) captions[keyOf(each.place)] = &each.after;
    for (DatasetItem& item : m_items) {
        const auto found = captions.find(keyOf(item.captionPlace));
        if (found != captions.end()) item.caption = asSaved(*found->second);
    }
    std::string typed = edits.size() == 1 ? edits.front().after : "";
    edit([edits = std::move(edits),
          encoding = reading().encoding](EditHistory& history) { history.perform(changesFor(edits, encoding)); },
         std::move(typed));
}

void DatasetModel::saveMarks(std::vector<MarkEdit> edits) {
    if (edits.empty()) return;
    std::unordered_map<std::string, Marks> marks;
    for (const MarkEdit& each : edits) marks[each.path.native() + each.part] = each.marks;
    for (DatasetItem& item : m_items) {
        if (const auto found = marks.find(item.path.native() + partOf(item)); found != marks.end())
            item.marks = found->second;
    }
    edit([edits = std::move(edits)](EditHistory& history) { history.perform(changesFor(edits)); });
}

void DatasetModel::split(std::vector<DatasetItem> recordings) {
    m_editing.isSplitting = true;
    edit([recordings = std::move(recordings), stop = m_splitting.get_token()](EditHistory& history) {
        Splitting found = findSplits(recordings, [&](double, double) { return !stop.stop_requested(); });
        history.perform(std::move(found.changes));
        if (!found.failures.empty()) throw InputError(found.failures.front());
    });
}

void DatasetModel::join(std::vector<DatasetItem> parts) {
    edit([parts = std::move(parts)](EditHistory& history) { history.perform(changesToJoin(parts)); });
}

void DatasetModel::undo() {
    edit(&EditHistory::undo);
}

void DatasetModel::redo() {
    edit(&EditHistory::redo);
}

void DatasetModel::edit(std::function<void(EditHistory&)> action, std::string typed) {
    m_scanner.cancel();
    m_fitter.cancel();
    discard(std::move(m_scanned));
    m_isScanning = false;
    m_isCurrent = false;
    ++m_editing.unsaved;
    m_editing.error.reset();
    // Later, since a view may be in the midst of moving on from the item that was edited.
    QTimer::singleShot(0, this, [this] {
        Q_EMIT itemsChanged(false);
        Q_EMIT editingChanged();
    });
    m_writer.start([this, history = m_history, action = std::move(action), typed = std::move(typed)](const Task& task) {
        std::optional<Message> failure;
        try {
            action(*history);
        } catch (const std::exception& error) {
            failure = describe(error);
        }
        task.post([this, history, failure, typed, canUndo = history->canUndo(), canRedo = history->canRedo()] {
            if (--m_editing.unsaved == 0) m_editing.isSplitting = false;
            if (history == m_history) std::tie(m_editing.canUndo, m_editing.canRedo) = std::pair(canUndo, canRedo);
            if (failure) std::tie(m_editing.error, m_editing.refusedCaption) = std::pair(failure, typed);
            refresh();
            Q_EMIT editingChanged();
            Q_EMIT edited();
        });
    });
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
