#include "app/machines/machine_folder.h"

#include <algorithm>
#include <array>

#include "app/format.h"
#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kMachineVersion = 1;
constexpr int kShutdownVersion = 1;
/// In the order of ShutdownOrder::State.
constexpr std::array<std::string_view, 4> kShutdownStates{"none", "waiting", "done", "failed"};

}  // namespace

MachineEntry MachineFolder::readEntry() const try {
    const Json stored = readJsonFile(entryFile());
    if (stored.at("version").get<int>() != kMachineVersion)
        throw InputError("format_too_new", {{"path", entryFile().string()}, {"version", stored.at("version")}});
    const auto text = [&](const char* key) { return QString::fromStdString(stored.value(key, "")); };
    return {.remote = {.id = toQString(m_root.filename()),
                       .name = QString::fromStdString(stored.at("name")),
                       .target = SshTarget::parse(QString::fromStdString(stored.at("ssh"))),
                       .folder = text("folder"),
                       .downloadsFromModelScope = text("hub") == "modelscope",
                       .mirror = text("mirror"),
                       .sendsToken = stored.value("sends_token", false)},
            .pricePerHour = std::max(0.0, stored.value("price_per_hour", 0.0)),
            .currency = text("currency")};
} catch (const Json::exception&) {
    throw InputError("machine_damaged", {{"path", entryFile().string()}});
}

void MachineFolder::writeEntry(const MachineEntry& entry) const {
    const RemoteMachine& remote = entry.remote;
    makePrivateFolder(m_root);
    writeFileAtomically(entryFile(), toLine({{"version", kMachineVersion},
                                             {"name", remote.name.toStdString()},
                                             {"ssh", remote.target.line().toStdString()},
                                             {"folder", remote.folder.toStdString()},
                                             {"hub", remote.downloadsFromModelScope ? "modelscope" : "huggingface"},
                                             {"mirror", remote.mirror.toStdString()},
                                             {"sends_token", remote.sendsToken},
                                             {"price_per_hour", entry.pricePerHour},
                                             {"currency", entry.currency.toStdString()}}));
}

ShutdownOrder MachineFolder::readShutdown() const try {
    if (!nameIsTaken(shutdownFile())) return {};
    const Json stored = readJsonFile(shutdownFile());
    const auto* state = std::ranges::find(kShutdownStates, stored.value("state", ""));
    if (stored.at("version") != kShutdownVersion || state == kShutdownStates.end()) return {};
    ShutdownOrder order{static_cast<ShutdownOrder::State>(state - kShutdownStates.begin()), stored.at("time")};
    if (stored.contains("failure")) order.failure = stored.at("failure").get<Message>();
    return order;
} catch (const std::exception&) {
    return {};
}

void MachineFolder::writeShutdown(const ShutdownOrder& order) const {
    Json stored{{"version", kShutdownVersion},
                {"state", kShutdownStates.at(static_cast<std::size_t>(order.state))},
                {"time", order.time}};
    if (order.failure) stored["failure"] = *order.failure;
    writeFileAtomically(shutdownFile(), toLine(stored));
}

void MachineFolder::remove() const {
    std::error_code error;
    fs::remove(entryFile(), error);
    if (error) throw Error("write_failed", {{"path", entryFile().string()}, {"reason", systemReason(error.value())}});
    for (const fs::path& rest : {deviceReport(), checkReport(), shutdownFile(), shutdownLock(), m_root})
        fs::remove(rest, error);
}

}  // namespace danlu
