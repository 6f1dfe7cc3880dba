#include "app/host/local_host.h"

#include "app/host/local_job_link.h"
#include "app/host/local_process.h"

namespace danlu {

LocalHost::~LocalHost() {
    for (QProcess* killed : findChildren<QProcess*>()) killed->waitForFinished();
}

std::unique_ptr<EngineProcess> LocalHost::start(const EngineCall& call, EngineListener listener) {
    return std::make_unique<LocalProcess>(call, std::move(listener), *this);
}

std::unique_ptr<JobLink> LocalHost::follow(const JobFolder& folder, JobLink::Listener listener) {
    return std::make_unique<LocalJobLink>(folder, std::move(listener));
}

void LocalHost::lookAtMachine() {
    m_looking.start([this](const Background::Task& task) {
        task.post([this, machine = detectMachine()] { setMachine(machine); });
    });
}

}  // namespace danlu
