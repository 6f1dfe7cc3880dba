#include "app/dataset/preparation.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

Preparation::Outcome outcomeOfFileWork(const Preparation::Request& request, const WorkProgress& progress) try {
    if (request.exportFolder.empty())
        return {.skipped = prepareFiles(request.path, request.reading, request.steps, progress)};
    const ExportOutcome exported =
        exportDataset(request.path, request.reading, request.exportFolder, request.subtitles, progress);
    std::vector notes{
        Message{"cli.dataset.exported", {{"path", request.exportFolder.string()}, {"count", exported.written}}}};
    if (exported.alreadyThere > 0) notes.push_back({"cli.dataset.export_kept", {{"count", exported.alreadyThere}}});
    return {.skipped = exported.failures, .notes = std::move(notes)};
} catch (const std::exception& error) {
    return {.error = describe(error)};
}

}  // namespace

Preparation::Preparation(JobHistory& history, const JobQueue& queue, ModelLibrary& models)
    : m_history(history), m_queue(queue), m_models(models) {
    m_poll.setInterval(std::chrono::milliseconds(500));
    connect(&m_poll, &QTimer::timeout, this, &Preparation::proceed);
}

void Preparation::start(Request request) {
    if (isRunning()) return;
    m_request = std::move(request);
    m_outcome = {};
    m_stop = {};
    m_draftsDone = 0;
    if (m_request.exportFolder.empty()) m_reservation.emplace(m_request.path);
    // The model arrives while the files are split.
    for (const DraftingRequest* drafting : draftsLeft()) {
        if (drafting->needsDownload) m_models.download(drafting->model.toStdString());
    }
    enter(Stage::Files);
    workOnFiles();
}

void Preparation::stop() {
    if (!isRunning()) return;
    m_stop.request_stop();
    for (const DraftingRequest* drafting : draftsLeft()) {
        if (drafting->needsDownload) m_models.pause(drafting->model.toStdString());
    }
    if (m_process) m_process->requestStop();
    if (m_stage == Stage::Downloading || m_stage == Stage::Waiting) finish();
    Q_EMIT changed();
}

void Preparation::dismiss() {
    if (isRunning()) return;
    m_outcome = {};
    Q_EMIT changed();
}

std::vector<DraftingRequest*> Preparation::draftsLeft() {
    std::vector<DraftingRequest*> left;
    for (std::optional<DraftingRequest>* each : {&m_request.drafting, &m_request.spokenWords}) {
        if (*each) left.push_back(&**each);
    }
    left.erase(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(m_draftsDone));
    return left;
}

void Preparation::enter(Stage stage) {
    m_stage = stage;
    m_progress = {.phase = stage == Stage::Downloading ? "phase.download" : "phase.scan"};
    m_sincePhase.start();
    stage == Stage::Downloading || stage == Stage::Waiting ? m_poll.start() : m_poll.stop();
    Q_EMIT changed();
}

void Preparation::workOnFiles() {
    m_worker.start([this, request = m_request, stop = m_stop.get_token()](const Background::Task& task) {
        constexpr int kMillisecondsBetweenNews = 100;
        QElapsedTimer clock;
        clock.start();
        const Outcome outcome = outcomeOfFileWork(request, [&](const char* phase, double done, double total) {
            if (clock.hasExpired(kMillisecondsBetweenNews)) {
                task.post([this, phase, done, total] { noteProgress(phase, done, total); });
                clock.restart();
            }
            return !stop.stop_requested();
        });
        task.post([this, outcome] {
            m_outcome = outcome;
            if (outcome.error || m_stop.stop_requested() || draftsLeft().empty()) return finish(outcome.error);
            Q_EMIT filesChanged(m_request.path, false);
            enter(Stage::Downloading);
            proceed();
        });
    });
}

void Preparation::noteProgress(const std::string& phase, double done, double total) {
    constexpr double kSecondsBeforeEstimate = 2;
    if (phase != m_progress.phase) m_sincePhase.start();
    const double spent = static_cast<double>(m_sincePhase.elapsed()) / 1000;
    m_progress = {phase, done, total};
    if (spent > kSecondsBeforeEstimate && done > 0) m_progress.secondsLeft = spent * (total - done) / done;
    Q_EMIT changed();
}

void Preparation::proceed() {
    DraftingRequest& drafting = *draftsLeft().front();
    if (m_stage == Stage::Downloading && drafting.needsDownload) {
        const std::string name = drafting.model.toStdString();
        const std::vector<ModelLibrary::Transfer>& transfers = m_models.transfers();
        if (const auto own = std::ranges::find(transfers, name, &ModelLibrary::Transfer::name);
            own != transfers.end()) {
            m_progress.done = static_cast<double>(own->doneBytes);
            m_progress.total = static_cast<double>(own->totalBytes);
            if (own->bytesPerSecond > 0)
                m_progress.secondsLeft = (m_progress.total - m_progress.done) / own->bytesPerSecond;
            Q_EMIT changed();
            return;
        }
        if (const std::optional<Message> failure = m_models.failureOf(name)) return finish(failure);
        drafting.needsDownload = false;
    }
    // A server needs none of this computer's devices.
    if (!drafting.address.isEmpty()) return draft("cpu");
    // Masks are made on the CPU, beside any job.
    if (drafting.kind == DraftKind::Mask) return draft({});
    if (!m_turn) m_turn.emplace(m_queue, m_history);
    const std::optional<Machine>& machine = m_history.host().knownMachine();
    if (const auto devices = machine ? m_turn->tryToTake(*machine) : std::nullopt) return draft(*devices);
    if (m_stage != Stage::Waiting) enter(Stage::Waiting);
}

void Preparation::draft(const std::string& devices) {
    QStringList options{"--events"};
    if (!devices.empty()) options << "--devices" << QString::fromStdString(devices);
    if (const fs::path& masks = m_request.reading.masks.folder; !masks.empty())
        options << "--set" << QString::fromStdString("data.mask_folder=" + masks.string());
    if (const std::string& encoding = m_request.reading.encoding; !encoding.empty())
        options << "--set" << QString::fromStdString("data.encoding=" + encoding);
    EngineCall call = draftsLeft().front()->callFor(m_request.path, options);
    call.needsTimeToStop = true;
    m_sinceShown.start();
    m_process = m_history.host().start(
        call, {std::bind_front(&Preparation::noteEvent, this), std::bind_front(&Preparation::noteAnswer, this)});
    enter(Stage::Drafting);
}

void Preparation::noteEvent(const Json& line) {
    constexpr int kMillisecondsBetweenScans = 5000;
    const std::optional<DraftingEvent> event = parseDraftingEvent(line);
    if (!event) return;
    if (const auto* step = std::get_if<DraftingProgress>(&*event)) {
        m_progress = {"phase." + step->phase, static_cast<double>(step->done), static_cast<double>(step->total),
                      step->secondsLeft};
        Q_EMIT changed();
    } else if (const auto* skipped = std::get_if<ItemSkipped>(&*event)) {
        m_outcome.skipped.push_back(skipped->message);
    } else if (m_sinceShown.hasExpired(kMillisecondsBetweenScans)) {
        m_sinceShown.restart();
        Q_EMIT filesChanged(m_request.path, false);
    }
}

void Preparation::noteAnswer(const EngineAnswer<Json>& answer) {
    DraftingRequest& drafting = *draftsLeft().front();
    // The model may have been deleted since it was listed, or its download paused on another page.
    if (answer.error && answer.error->code == "drafting.model_not_downloaded") drafting.needsDownload = true;
    if (answer.report && answer.report->value("stopped", false)) m_stop.request_stop();
    if (drafting.kind == DraftKind::Mask && answer.report && answer.report->value("drafted", 0) > 0)
        m_outcome.notes.push_back({"masking.done", *answer.report});
    if (!answer.error && !m_stop.stop_requested() && draftsLeft().size() > 1) {
        ++m_draftsDone;
        m_process.reset();
        m_turn.reset();
        Q_EMIT filesChanged(m_request.path, false);
        return enter(Stage::Downloading);
    }
    // A signal that comes before the engine listens for it ends the engine without a word.
    finish(m_stop.stop_requested() ? std::nullopt : answer.error);
}

void Preparation::finish(std::optional<Message> error) {
    m_outcome.error = std::move(error);
    m_outcome.isStopped = m_stop.stop_requested();
    m_process.reset();
    m_turn.reset();
    m_reservation.reset();
    Q_EMIT filesChanged(m_request.path, true);
    enter(Stage::Idle);
}

}  // namespace danlu
