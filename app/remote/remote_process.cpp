#include "app/remote/remote_process.h"

#include "app/format.h"
#include "base/error.h"
#include "remote/mirror/output.h"
#include "remote/wire/manifest.h"

namespace danlu {

RemoteProcess::RemoteProcess(ServerSession& session, EngineHost& home, EngineCall call, EngineListener listener)
    : m_session(session), m_home(home), m_call(std::move(call)), m_listener(std::move(listener)) {
    m_session.afterConnecting(this, [this] { begin(); });
}

RemoteProcess::~RemoteProcess() {
    if (m_run != 0) tell({{{"op", "signal"}, {"run", m_run}, {"kill", !m_call.needsTimeToStop}}});
    clearUp();
}

void RemoteProcess::tell(remote::Frame frame) const {
    if (const std::shared_ptr<remote::Client> client = m_client.lock()) client->ask(std::move(frame));
}

void RemoteProcess::write(const Json& line) {
    if (m_here) return m_here->write(line);
    if (m_run == 0) return m_earlyLines.push_back(line);
    tell({{{"op", "input"}, {"run", m_run}}, toLine(line) + '\n'});
}

void RemoteProcess::requestStop() {
    if (m_here) return m_here->requestStop();
    m_wasStoppedEarly = m_run == 0;
    if (m_run != 0) tell({{{"op", "signal"}, {"run", m_run}, {"kill", false}}});
}

Json RemoteProcess::argumentThere(const QString& argument, const std::string& model) const {
    if (m_job.empty()) return argument.toStdString();
    const fs::path path = toPath(argument);
    if (!m_call.fetched.empty() && path == m_call.fetched) return {{"output", m_outgoing / path.filename()}};
    if (path == model) return {{"setting", "model.path"}};
    const fs::path name = path.lexically_relative(m_call.jobFolder);
    if (path.is_relative() || (name != "." && !remote::leadsDownwards(name))) return argument.toStdString();
    const qsizetype place = m_call.arguments.indexOf(argument);
    return {{m_call.arguments.value(place - 1) == "--output" ? "output" : "input", name}};
}

Json RemoteProcess::request() {
    Json request{{"op", "run"}, {"command", m_call.command.toStdString()}, {"environment", Json::object()}};
    if (m_call.command == "download") {
        remote::HubAccess hub = m_session.machine().hubAccess();
        hub.isModelScope = m_call.arguments.contains("modelscope") || m_call.arguments.contains("--from=modelscope");
        request["environment"] = hub.environment();
    }
    for (const auto& [name, value] : m_call.environment.asKeyValueRange())
        request["environment"][name.toStdString()] = value.toStdString();
    if (m_call.job) request["settings"] = m_call.job->toToml();

    std::string model;
    if (!m_call.jobFolder.empty()) {
        const JobFolder folder(m_call.jobFolder);
        const std::optional<remote::JobRecord> record = remote::recordOf(folder);
        if (!record || record->machine != m_session.machine().id.toStdString()) throw Error("remote.other_machine");
        request["job"] = m_job = record->folder;
        model = JobFile::read(folder.jobFile()).at("model.path");
        if (!m_call.fetched.empty()) m_outgoing = fs::path(".outgoing") / remote::randomId();
    }
    for (const QString& argument : m_call.argumentsWithJson())
        request["words"].push_back(argumentThere(argument, model));
    return request;
}

void RemoteProcess::begin() try {
    const std::shared_ptr<remote::Client> client = m_session.client();
    if (!client) throw Error(m_session.problem().value_or(m_session.lostMessage()));
    m_client = client;
    const auto receive = [this, self = QPointer<const QObject>(this),
                          session = &m_session](std::optional<remote::Frame> frame) {
        if (frame && frame->header.contains("more")) {
            session->post(self, [this, object = remote::parseUntrusted(frame->payload)] { hearObject(object); });
        } else {
            std::optional<Json> header;
            if (frame) header = std::move(frame->header);
            session->post(self, [this, header] { hearEnd(header); });
        }
    };
    m_run = client->ask({request()}, receive);
    for (const Json& line : std::exchange(m_earlyLines, {})) write(line);
    if (m_wasStoppedEarly) requestStop();
} catch (const std::exception& error) {
    runHereOr(describe(error));
}

void RemoteProcess::runHereOr(const Message& failure) {
    if (m_call.jobFolder.empty()) return end({.error = failure});
    m_here = m_home.start(m_call, m_listener);
}

void RemoteProcess::hearObject(const Json& object) {
    if (!object.is_object()) return;
    if (!object.contains("event")) m_answer = object;
    // It is called through a copy, since it may destroy this.
    if (const auto printed = m_listener.printed) printed(object);
}

void RemoteProcess::hearEnd(const std::optional<Json>& header) {
    m_run = 0;
    if (!header) return end({.error = m_session.lostMessage()});
    EngineAnswer<Json> answer;
    try {
        if (header->contains("error")) return runHereOr(header->at("error").get<Message>());
        answer = answerFrom(std::move(m_answer), header->value("complaint", ""));
    } catch (const Json::exception&) {
        answer = {.error = Message{"remote.bad_answer"}};
    }
    answer.error || m_outgoing.empty() ? end(answer) : fetch(std::move(answer));
}

void RemoteProcess::fetch(EngineAnswer<Json> answer) {
    if (answer.report) (*answer.report)["path"] = m_call.fetched;
    const auto work = [this, self = QPointer<const QObject>(this), session = &m_session, client = m_client.lock(),
                       job = m_job, name = m_outgoing / m_call.fetched.filename(), target = m_call.fetched, answer,
                       lost = m_session.lostMessage()](const std::stop_token& stop) {
        EngineAnswer<Json> outcome = answer;
        try {
            if (!client) throw remote::Interrupted();
            remote::fetchOutput(*client, job, name, target, stop);
        } catch (const remote::Interrupted&) {
            outcome = {.error = lost};
        } catch (const std::exception& error) {
            outcome = {.error = describe(error)};
        }
        session->post(self, [this, outcome] { end(outcome); });
    };
    m_fetching = m_session.start(work);
}

void RemoteProcess::clearUp() {
    if (m_outgoing.empty()) return;
    tell({{{"op", "discard"}, {"job", m_job}, {"name", std::exchange(m_outgoing, {})}}});
    // A full finetune's trial has had its weights exported there.
    const fs::path trials = JobFolder(m_call.jobFolder).trials();
    if (m_call.fetched.parent_path() == trials)
        tell({{{"op", "discard"}, {"job", m_job}, {"name", trials.filename()}}});
}

void RemoteProcess::end(const EngineAnswer<Json>& answer) {
    clearUp();
    // It is called through a copy, since it may destroy this.
    if (const auto ended = m_listener.ended) ended(answer);
}

}  // namespace danlu
