#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "app/dataset/device_turn.h"
#include "app/dataset/drafting_request.h"
#include "app/dataset/file_work.h"
#include "app/dataset/worker.h"
#include "app/history/dataset_reservation.h"
#include "app/model_library.h"

namespace danlu {

/// Takes one dataset at a time through splitting, checking and drafting, or exports it. It goes on while other pages
/// are shown. Each step keeps what it has done, so the same request goes on where a run stopped.
class Preparation : public QObject {
    Q_OBJECT

public:
    struct Request {
        fs::path path;
        Reading reading;
        FileSteps steps;
        std::optional<DraftingRequest> drafting;
        /// It follows `drafting`, and adds what is said in clips to their captions.
        std::optional<DraftingRequest> spokenWords;
        /// If it is not empty, the dataset is exported there, and nothing else is done.
        fs::path exportFolder;
        std::optional<SubtitleFormat> subtitles;
    };
    enum class Stage : std::uint8_t { Idle, Files, Downloading, Waiting, Drafting };
    struct Progress {
        /// The code of the message that names it.
        std::string phase;
        double done = 0;
        double total = 0;
        std::optional<double> secondsLeft;
    };
    struct Outcome {
        bool isStopped = false;
        std::optional<Message> error;
        /// The files that were passed over, each with its reason.
        std::vector<Message> skipped;
        std::vector<Message> notes;
    };

    Preparation(JobHistory& history, const JobQueue& queue, ModelLibrary& models);
    ~Preparation() override { m_stop.request_stop(); }

    /// Does nothing while another runs.
    void start(Request request);
    void stop();
    /// Starts the last request again.
    void goOn() { start(m_request); }
    void dismiss();

    [[nodiscard]] bool isRunning() const { return m_stage != Stage::Idle; }
    [[nodiscard]] bool isStopping() const { return isRunning() && m_stop.stop_requested(); }
    [[nodiscard]] Stage stage() const { return m_stage; }
    /// The one that runs, or else the last.
    [[nodiscard]] const Request& request() const { return m_request; }
    [[nodiscard]] const Progress& progress() const { return m_progress; }
    [[nodiscard]] const Outcome& outcome() const { return m_outcome; }

Q_SIGNALS:
    void changed();
    /// Unless it `isFinal`, more changes are on their way.
    void filesChanged(const danlu::fs::path& dataset, bool isFinal);

private:
    /// The request's drafts that are still to do. The first is under way.
    [[nodiscard]] std::vector<DraftingRequest*> draftsLeft();
    void enter(Stage stage);
    void workOnFiles();
    void noteProgress(const std::string& phase, double done, double total);
    void proceed();
    void draft(const std::string& devices);
    void noteEvent(const Json& line);
    void noteAnswer(const EngineAnswer<Json>& answer);
    void finish(std::optional<Message> error = {});

    JobHistory& m_history;
    const JobQueue& m_queue;
    ModelLibrary& m_models;
    Request m_request;
    Stage m_stage = Stage::Idle;
    std::size_t m_draftsDone = 0;
    Progress m_progress;
    Outcome m_outcome;
    QElapsedTimer m_sincePhase;
    QElapsedTimer m_sinceShown;
    QTimer m_poll;
    std::stop_source m_stop;
    std::optional<DatasetReservation> m_reservation;
    std::optional<DeviceTurn> m_turn;
    std::unique_ptr<EngineProcess> m_process;
    Worker m_worker;
};

}  // namespace danlu
