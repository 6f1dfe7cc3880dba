#include "ui/machines/machine_dialog.h"

#include <QFormLayout>
#include <algorithm>

#include "app/preferences/language.h"
#include "base/error.h"
#include "job/safekeeping.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kMachineDialogWidth = 640;
constexpr const char* kExampleLine = "ssh -p 12345 root@example.com";

MachineEntry newEntry(const Preferences& preferences) {
    return {
        .remote = {.downloadsFromModelScope = preferences.downloadsFromModelScope(), .mirror = preferences.mirror()},
        .currency = preferences.language() == Language::Chinese ? "¥" : "$"};
}

}  // namespace

MachineDialog::MachineDialog(QWidget* parent, Workspace& workspace, const ListedMachine* edited,
                             std::function<void(ListedMachine&)> saved)
    : QDialog(parent), m_machines(workspace.machines), m_saved(std::move(saved)) {
    setObjectName("machine-dialog");
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(edited != nullptr ? Tr::tr("Edit the machine") : Tr::tr("Add a machine"));
    setMinimumWidth(kMachineDialogWidth);
    QPushButton* confirm = primaryButton("save-machine", Tr::tr("Connect"), [this] { save(); });
    const QString about =
        edited != nullptr
            ? Tr::tr("A rented machine often gets a new address. Paste its new line, and its jobs stay with it.")
            : Tr::tr(
                  "Paste the ssh line that your provider shows, or that you use yourself. Danlu then installs its "
                  "engine there, in your home folder.");
    layOutPage(*this, {label(windowTitle(), TextRole::Title), paragraph(about, TextRole::Muted), buildForm(), m_notice,
                       grow(), row({grow(), button("cancel", Tr::tr("Cancel"), [this] { reject(); }), confirm})});
    confirm->setDefault(true);
    connect(m_hub, &QComboBox::currentIndexChanged, this, [this](int index) { m_mirror->setEnabled(index == 0); });
    connect(m_line, &QLineEdit::textChanged, this, &MachineDialog::checkLine);
    fill(edited != nullptr ? edited->entry() : newEntry(workspace.preferences));
    // Its jobs are looked for in that folder.
    m_folder->setEnabled(
        m_id.isEmpty() || std::ranges::none_of(workspace.history.records(), [this](const JobRecord& job) {
            return job.machine == m_id && nameIsTaken(remote::LinkFiles(JobFolder(job.folder)).unsettledMark());
        }));
    resize(kMachineDialogWidth, heightForWidth(kMachineDialogWidth) + (2 * kControlHeight));
}

QLayout* MachineDialog::buildForm() {
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(space::kLarge);
    form->setVerticalSpacing(space::kSmall);
    const auto add = [form](const char* name, const QString& title, QWidget* field, QLayout* line = nullptr) {
        field->setObjectName(name);
        field->setAccessibleName(title);
        QLabel* heading = label(title);
        heading->setMinimumHeight(kControlHeight);
        form->addRow(heading, line != nullptr ? line : row({field}));
    };
    const auto explain = [form](const QString& words) { form->addRow(QString(), label(words, TextRole::Caption)); };
    m_line->setPlaceholderText(kExampleLine);
    add("ssh-line", Tr::tr("The ssh line"), m_line);
    add("machine-name", Tr::tr("Name"), m_name);

    m_price->setRange(0, 100'000);
    m_price->setButtonSymbols(QAbstractSpinBox::NoButtons);
    m_price->setSpecialValueText(Tr::tr("None"));
    m_currency->setObjectName("machine-currency");
    m_currency->setAccessibleName(Tr::tr("Currency"));
    m_currency->addItems({"¥", "$", "€", "£"});
    add("machine-price", Tr::tr("Price per hour"), m_price, row({m_currency, m_price, grow()}));

    m_folder->setPlaceholderText("~/.danlu");
    add("machine-folder", Tr::tr("Folder there"), m_folder);
    explain(Tr::tr("For jobs and models. On a rented machine, choose one on its large disk."));

    m_hub->addItems({"Hugging Face", Tr::tr("ModelScope")});
    m_mirror->setObjectName("machine-mirror");
    m_mirror->setPlaceholderText(Tr::tr("A mirror, such as https://hf-mirror.com"));
    m_mirror->setAccessibleName(m_mirror->placeholderText());
    add("machine-hub", Tr::tr("Download from"), m_hub, row({m_hub, grow(m_mirror)}));
    m_token->setObjectName("machine-token");
    m_token->setText(Tr::tr("Let it use my access token for that hub"));
    form->addRow(QString(), m_token);
    explain(Tr::tr("Only gated models need it. Whoever runs that machine could read it."));
    return form;
}

void MachineDialog::fill(const MachineEntry& entry) {
    const RemoteMachine& remote = entry.remote;
    m_id = remote.id;
    if (!m_id.isEmpty()) m_line->setText(remote.target.line());
    m_line->selectAll();
    m_name->setText(remote.name);
    m_price->setValue(entry.pricePerHour);
    if (m_currency->findText(entry.currency) < 0) m_currency->addItem(entry.currency);
    m_currency->setCurrentText(entry.currency);
    m_folder->setText(remote.folder);
    m_hub->setCurrentIndex(remote.downloadsFromModelScope ? 1 : 0);
    m_mirror->setText(remote.mirror);
    m_token->setChecked(remote.sendsToken);
}

void MachineDialog::checkLine() try {
    const SshTarget target = SshTarget::parse(m_line->text());
    m_name->setPlaceholderText(target.host());
    m_notice->setMessage(Tone::Info, sayAll(target.notes));
} catch (const InputError&) {
    m_notice->clear();  // It may be half typed, and saving says what is wrong.
}

void MachineDialog::save() {
    m_notice->attempt([this] {
        ListedMachine& machine = m_machines.save({.remote = {.id = m_id,
                                                             .name = m_name->text(),
                                                             .target = SshTarget::parse(m_line->text()),
                                                             .folder = m_folder->text().trimmed(),
                                                             .downloadsFromModelScope = m_hub->currentIndex() == 1,
                                                             .mirror = m_mirror->text().trimmed(),
                                                             .sendsToken = m_token->isChecked()},
                                                  .pricePerHour = m_price->value(),
                                                  .currency = m_currency->currentText()});
        accept();
        machine.look();
        if (m_saved) m_saved(machine);
    });
}

}  // namespace danlu
