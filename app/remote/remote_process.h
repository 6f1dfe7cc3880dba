#pragma once

#include "app/remote/server_session.h"

namespace danlu {

/// A command of danlu-cli on another machine.
class RemoteProcess : public QObject, public EngineProcess {
public:
    /// It waits for the attempt to connect that is under way, and makes none itself.
    RemoteProcess(ServerSession& session, EngineHost& home, EngineCall call, EngineListener listener);
    ~RemoteProcess() override;
    RemoteProcess(const RemoteProcess&) = delete;
    RemoteProcess& operator=(const RemoteProcess&) = delete;

    void write(const Json& line) override;
    void requestStop() override;

private:
    void begin();
    [[nodiscard]] Json request();
    [[nodiscard]] Json argumentThere(const QString& argument, const std::string& model) const;
    void tell(remote::Frame frame) const;
    void hearObject(const Json& object);
    void hearEnd(const std::optional<Json>& header);
    void fetch(EngineAnswer<Json> answer);
    /// For a command that could not begin there.
    void runHereOr(const Message& failure);
    void end(const EngineAnswer<Json>& answer);
    void clearUp();

    ServerSession& m_session;
    EngineHost& m_home;
    EngineCall m_call;
    EngineListener m_listener;
    /// The job's folder there, and in it the folder for this command's output.
    std::string m_job;
    fs::path m_outgoing;
    std::weak_ptr<remote::Client> m_client;
    /// The request's number while the command runs there.
    std::int64_t m_run = 0;
    /// What was written before it began.
    std::vector<Json> m_earlyLines;
    bool m_wasStoppedEarly = false;
    std::optional<Json> m_answer;
    std::unique_ptr<ServerSession::Work> m_fetching;
    std::unique_ptr<EngineProcess> m_here;
};

}  // namespace danlu
