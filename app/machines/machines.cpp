#include "app/machines/machines.h"

#include <QDir>
#include <QUrl>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/preferences.h"
#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kLongestMachineName = 60;

/// Throws InputError.
void checkEntry(const MachineEntry& entry, const std::vector<ListedMachine*>& others) {
    const RemoteMachine& remote = entry.remote;
    if (!remote.folder.isEmpty() && !remote.folder.startsWith('/') && !remote.folder.startsWith("~/"))
        throw InputError("machine_folder_invalid", {{"path", remote.folder.toStdString()}});
    if (!remote.mirror.isEmpty() && QUrl::fromUserInput(remote.mirror).host().isEmpty())
        throw InputError("machine_mirror_invalid", {{"address", remote.mirror.toStdString()}});
    for (const ListedMachine* other : others) {
        if (other->id() == remote.id) continue;
        // Two entries would have two queues for the same cards.
        if (other->entry().remote.target == remote.target)
            throw InputError("machine_listed", {{"name", other->name().toStdString()}});
        if (other->name() == remote.name) throw InputError("machine_name_taken", {{"name", remote.name.toStdString()}});
    }
}

/// One provider's machines often share a host, and differ only in their ports.
QString nameAfterHost(const SshTarget& target, const std::vector<ListedMachine*>& others) {
    const QString host = target.host().left(kLongestMachineName);
    QString name = host;
    for (int number = 2; std::ranges::count(others, name, &ListedMachine::name) > 0; ++number)
        name = host + ' ' + QString::number(number);
    return name;
}

}  // namespace

fs::path machinesFolder() {
    return dataFolder() / "machines";
}

Machines::Machines(fs::path folder, bool isAttended) : m_folder(std::move(folder)), m_isAttended(isAttended) {
    connect(this, &Machines::listChanged, this, &Machines::changed);
    connect(&m_timer, &QTimer::timeout, this, &Machines::sync);
    m_timer.start(std::chrono::seconds(1));
    sync();
}

std::vector<ListedMachine*> Machines::all() const {
    std::vector<ListedMachine*> listed;
    for (const auto& [id, slot] : m_slots) {
        if (slot.isListed) listed.push_back(slot.machine.get());
    }
    std::ranges::sort(listed, {}, [](const ListedMachine* each) { return each->name().toCaseFolded(); });
    return listed;
}

ListedMachine* Machines::find(const QString& id) const {
    const auto found = m_slots.find(id);
    return found != m_slots.end() && found->second.isListed ? found->second.machine.get() : nullptr;
}

ListedMachine& Machines::save(MachineEntry entry) {
    sync();
    RemoteMachine& remote = entry.remote;
    remote.name = remote.name.simplified().left(kLongestMachineName);
    if (remote.name.isEmpty()) remote.name = nameAfterHost(remote.target, all());
    checkEntry(entry, all());
    if (remote.id.isEmpty()) remote.id = QString::fromStdString(remote::randomId());
    // What was asked for one rental must not switch the next one off.
    if (ListedMachine* before = find(remote.id); before != nullptr && before->entry().remote.target != remote.target)
        before->setShutdown({});
    const MachineFolder folder(m_folder / toPath(remote.id));
    folder.writeEntry(entry);
    adopt(folder);
    Q_EMIT listChanged();
    return *m_slots.at(remote.id).machine;
}

void Machines::remove(const QString& id) {
    ListedMachine* machine = find(id);
    if (machine == nullptr) return;
    machine->folder().remove();
    machine->host().ssh().logOut();
    sync();
}

void Machines::adopt(const MachineFolder& folder) {
    const MachineEntry entry = folder.readEntry();
    Slot& slot = m_slots[entry.remote.id];
    slot.isListed = true;
    if (slot.machine) return slot.machine->reload(entry);
    slot.machine = std::make_unique<ListedMachine>(folder, entry, m_isAttended);
    connect(slot.machine.get(), &ListedMachine::changed, this, &Machines::changed);
    connect(slot.machine.get(), &ListedMachine::hardwareChanged, this,
            [this, id = entry.remote.id] { Q_EMIT hardwareChanged(id); });
    connect(&slot.machine->host().ssh(), &SshConnection::questionChanged, this, &Machines::questionChanged);
}

void Machines::sync() {
    const std::vector<ListedMachine*> before = all();
    std::vector<Message> problems;
    QStringList stored;
    for (const QString& id : QDir(toQString(m_folder)).entryList(QDir::Dirs | QDir::NoDotAndDotDot)) {
        const MachineFolder folder(m_folder / toPath(id));
        if (!nameIsTaken(folder.entryFile())) continue;
        // One that could be read before stays as it was, so that its jobs are still followed.
        stored << id;
        try {
            adopt(folder);
        } catch (const InputError& error) {
            problems.push_back(error.message());
        }
    }
    for (auto& [id, slot] : m_slots) {
        if (!stored.contains(id) && std::exchange(slot.isListed, false)) slot.machine->stopSetup();
    }
    if (std::exchange(m_problems, problems) != problems || all() != before) Q_EMIT listChanged();
}

}  // namespace danlu
