#include "ui/dataset/dataset_browser.h"

#include <QComboBox>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/dataset/source_browser.h"
#include "ui/dataset/switch_buttons.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

/// Chooses `data.role` for the source that `shown` gives.
QComboBox* roleChoice(const std::function<DatasetModel&()>& shown) {
    const Setting& setting = findSetting("data.role");
    auto* box = new QComboBox;
    box->setObjectName("source-role");
    box->setAccessibleName(say(setting.label()));
    box->setToolTip(plainToolTip(say(setting.help())));
    for (const std::string& choice : setting.choices)
        box->addItem(formatChoice(setting.key, choice), QString::fromStdString(choice));
    QObject::connect(box, &QComboBox::activated, box, [box, shown](int index) {
        shown().choose({{"data.role", box->itemData(index).toString().toStdString()}});
    });
    return box;
}

QString roleOfSource(const JobFile& job, int index) {
    const std::string usual = job.values().value("data.role", "teach");
    const Json sources = job.values().value("data.sources", Json::array());
    return QString::fromStdString(index > 0 && index <= std::ssize(sources) ? sources[index - 1].value("role", usual)
                                                                            : usual);
}

}  // namespace

DatasetBrowser::DatasetBrowser(Workspace& workspace, DatasetModel& dataset, std::function<void(const fs::path&)> choose)
    : m_workspace(workspace), m_dataset(dataset), m_choose(std::move(choose)), m_tabs(row({})), m_shown(column({})) {
    setLayout(column({m_tabs, grow(m_shown)}));
    connect(&dataset, &DatasetModel::scanChanged, this, &DatasetBrowser::listSources);
    listSources();
}

void DatasetBrowser::listSources() {
    std::vector<fs::path> paths;
    paths.reserve(m_dataset.sourceCount());
    for (int index = 0; index < m_dataset.sourceCount(); ++index) paths.push_back(m_dataset.pathOfSource(index));
    if (paths == m_paths) return;
    const bool hasOneMore = paths.size() == m_paths.size() + 1 && m_dataset.choices().contains("data.sources");
    const int wanted = hasOneMore && m_index >= 0 ? m_dataset.sourceCount() - 1 : 0;
    m_paths = paths;
    clearLayout(*m_tabs);
    showSource(wanted);
    if (paths.size() == 1) return;

    QPushButton* remove =
        button("remove-source", Tr::tr("Take out of the job"), [this] { m_dataset.removeSource(m_index); });
    std::vector<std::pair<const char*, QString>> titles;
    titles.reserve(paths.size());
    for (const fs::path& path : paths) titles.emplace_back("source-tab", formatSource(path).replace('&', "&&"));
    QComboBox* role = roleChoice([this]() -> DatasetModel& { return m_dataset.source(m_index); });
    const auto follow = [this, remove, role](int index) {
        remove->setEnabled(index > 0);
        role->setEnabled(index > 0);
        role->setCurrentIndex(role->findData(roleOfSource(m_dataset.job(), index)));
    };
    auto* tabs = new SwitchButtons(titles, [this, follow](int index) {
        follow(index);
        showSource(index);
    });
    follow(0);
    tabs->choose(wanted);
    m_tabs->addWidget(group(row({label(Tr::tr("Datasets of this job"), TextRole::Muted), tabs, grow(), role, remove})));
    role->setVisible(findSetting("data.role").appliesTo(m_dataset.medium()));
}

void DatasetBrowser::showSource(int index) {
    if (std::exchange(m_index, index) == index) return;
    Preferences* preferences = &m_workspace.preferences;
    const DatasetPicker adder{preferences, [this](const fs::path& path) { m_dataset.addSource(path); }};
    const DatasetPicker replacer{preferences, [this, index](const fs::path& path) {
                                     m_dataset.source(index).choose({{"data.path", path.string()}});
                                 }};
    clearLayout(*m_shown);
    m_shown->addWidget(new SourceBrowser(m_workspace, m_dataset.source(index),
                                         index == 0 ? DatasetPicker{preferences, m_choose} : replacer, adder));
}

}  // namespace danlu
