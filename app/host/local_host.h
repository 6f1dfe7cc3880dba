#pragma once

#include "app/background.h"
#include "app/host/engine_host.h"

namespace danlu {

/// The computer that the window runs on.
class LocalHost : public EngineHost {
public:
    LocalHost() = default;
    ~LocalHost() override;
    LocalHost(const LocalHost&) = delete;
    LocalHost& operator=(const LocalHost&) = delete;

    [[nodiscard]] std::unique_ptr<EngineProcess> start(const EngineCall& call, EngineListener listener) override;
    [[nodiscard]] std::unique_ptr<JobLink> follow(const JobFolder& folder, JobLink::Listener listener) override;

private:
    void lookAtMachine() override;

    Background m_looking;
};

}  // namespace danlu
