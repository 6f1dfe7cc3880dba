#pragma once

#include <QTimer>
#include <map>
#include <memory>

#include "app/machines/listed_machine.h"

namespace danlu {

/// The other machines that the user has added, as every window and `danlu --queue` share them.
class Machines : public QObject {
    Q_OBJECT

public:
    /// A window is attended, and the queue keeper is not.
    Machines(fs::path folder, bool isAttended);

    /// In the order of their names.
    [[nodiscard]] std::vector<ListedMachine*> all() const;
    /// Null unless it is listed. A machine that is removed later stays valid for as long as this list does.
    [[nodiscard]] ListedMachine* find(const QString& id) const;
    /// About stored machines that cannot be read. Their files are left as they are.
    [[nodiscard]] const std::vector<Message>& problems() const { return m_problems; }

    /// Adds the machine if it has no id, or else changes it. Without a name it is called after its host. Throws Error.
    ListedMachine& save(MachineEntry entry);
    /// Nothing is deleted there, and its jobs stay here. Throws Error.
    void remove(const QString& id);

    /// Takes in what other processes have changed. A timer calls this.
    void sync();

Q_SIGNALS:
    /// A machine has come or gone.
    void listChanged();
    /// That, or anything about one of them.
    void changed();
    void hardwareChanged(const QString& id);
    void questionChanged();

private:
    struct Slot {
        std::unique_ptr<ListedMachine> machine;
        bool isListed = false;
    };

    void adopt(const MachineFolder& folder);

    fs::path m_folder;
    bool m_isAttended;
    /// By id. None is ever dropped, since a host must outlive the links that it has handed out.
    std::map<QString, Slot> m_slots;
    std::vector<Message> m_problems;
    QTimer m_timer;
};

/// Where the list is kept.
fs::path machinesFolder();

}  // namespace danlu
