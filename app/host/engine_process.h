#pragma once

#include <QMap>
#include <QStringList>
#include <functional>
#include <optional>

#include "job/job_file.h"

namespace danlu {

/// A command of danlu-cli. The host adds --json.
struct EngineCall {
    QString command;
    QStringList arguments;
    /// A job that has no file yet. The host stores it where the engine can read it, and names it before the arguments.
    std::optional<JobFile> job;
    /// Added to the host's own environment.
    QMap<QString, QString> environment;
    /// For a command that holds a lock or scratch files. It is asked to stop and waited for, where others are killed.
    bool needsTimeToStop = false;

    // Only another machine reads these two.
    /// The job that the command is about. Arguments that are paths inside this folder, or are the job's `model.path`,
    /// become that machine's. If the job is not there, or the machine cannot be reached, the command runs here.
    fs::path jobFolder;
    /// The argument, anywhere on this computer, that names the file or new folder which that command writes. It is
    /// fetched before the command counts as ended. If it lies in the job's trials/, those are then cleared there.
    fs::path fetched;

    [[nodiscard]] QStringList argumentsWithJson() const;
};

/// How a command ended. A plan that does not fit has both a report and an error.
template <class Report>
struct EngineAnswer {
    std::optional<Report> report;
    std::optional<Message> error;
};

/// From the last object that a command printed and that was no event. `complaint` explains why there was none.
EngineAnswer<Json> answerFrom(std::optional<Json> last, const std::string& complaint);

/// Either function may destroy the process.
struct EngineListener {
    /// Takes each JSON object as it is printed. It may be left empty.
    std::function<void(const Json& object)> printed;
    /// Takes the last object that was no event, with its "error" taken out. If there was none, the error says why.
    std::function<void(const EngineAnswer<Json>& answer)> ended;
};

/// A command that is running. Destroying this ends the command, and nothing more is heard of it.
class EngineProcess {
public:
    EngineProcess() = default;
    virtual ~EngineProcess() = default;
    EngineProcess(const EngineProcess&) = delete;
    EngineProcess& operator=(const EngineProcess&) = delete;

    /// Sends one line to its standard input.
    virtual void write(const Json& line) = 0;
    /// Asks it to end soon, without waiting for that. The listener hears the rest.
    virtual void requestStop() = 0;
};

}  // namespace danlu
