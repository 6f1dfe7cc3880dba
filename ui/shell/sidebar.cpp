#include "ui/shell/sidebar.h"

#include <QComboBox>
#include <QPainter>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kSidebarWidth = 192;

class Entry : public QAbstractButton {
public:
    Entry(const char* name, QString icon, const QString& text) : m_icon(std::move(icon)) {
        setObjectName(name);
        setText(text);
        setCheckable(true);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setFixedHeight(kControlHeight + space::kTiny);
    }

protected:
    /// Only the page that is shown decides which entry is marked.
    void nextCheckState() override {}

    void paintEvent(QPaintEvent* /*event*/) override {
        const Theme& colors = theme();
        QPainter painter(this);
        if (isChecked() || underMouse()) drawPanel(painter, rect(), isChecked() ? colors.card : colors.page);
        if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, colors.accent);
        const QRect iconRect(space::kMedium, (height() - 18) / 2, 18, 18);
        tintedIcon(m_icon, isChecked() ? colors.accent : colors.muted).paint(&painter, iconRect);
        const QRect textRect = rect().adjusted(iconRect.right() + space::kMedium, 0, -space::kSmall, 0);
        painter.setFont(fontFor(isChecked() ? TextRole::Strong : TextRole::Body));
        painter.drawText(textRect, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(text(), Qt::ElideRight, textRect.width()));
    }

private:
    QString m_icon;
};

QComboBox* picker(const char* name, const QString& purpose, const QStringList& choices, int current) {
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setAccessibleName(purpose);
    box->setToolTip(purpose);
    box->addItems(choices);
    box->setCurrentIndex(current);
    return box;
}

}  // namespace

Sidebar::Sidebar(Navigator& navigator, Preferences& preferences, const std::function<void()>& preferencesChanged)
    : m_entries{
          new Entry("nav-start", "home", Tr::tr("Home")),      new Entry("nav-wizard", "plus", Tr::tr("New job")),
          new Entry("nav-dataset", "grid", Tr::tr("Dataset")), new Entry("nav-history", "clock", Tr::tr("History")),
          new Entry("nav-models", "layers", Tr::tr("Models")), new Entry("nav-job", "chart", {})} {
    setFixedWidth(kSidebarWidth);
    setPalette([] {
        QPalette colors;
        colors.setColor(QPalette::Window, theme().sidebar);
        return colors;
    }());
    setAutoFillBackground(true);

    QBoxLayout* entries = column({}, 2);
    for (int index = 0; index < m_entries.size(); ++index) {
        QAbstractButton* entry = m_entries.at(index);
        const auto open = [&navigator, index] { navigator.showPage(static_cast<Page>(index)); };
        connect(entry, &QAbstractButton::clicked, this, open);
        entry->addAction({}, QKeySequence(QString("Ctrl+%1").arg(index + 1)), this, open);
        entries->addWidget(entry);
    }
    entries->insertSpacing(static_cast<int>(Page::Job), space::kMedium);

    // Each language is named in itself, so that it can be found from the other.
    QComboBox* language =
        picker("language", Tr::tr("Language"), {"English", "简体中文"}, static_cast<int>(preferences.language()));
    QComboBox* appearance = picker("appearance", Tr::tr("Appearance"),
                                   {Tr::tr("System theme"), Tr::tr("Light theme"), Tr::tr("Dark theme")},
                                   static_cast<int>(preferences.appearance()));
    connect(language, &QComboBox::currentIndexChanged, this, [&preferences, preferencesChanged](int index) {
        preferences.setLanguage(static_cast<Language>(index));
        preferencesChanged();
    });
    connect(appearance, &QComboBox::currentIndexChanged, this, [&preferences, preferencesChanged](int index) {
        preferences.setAppearance(static_cast<Appearance>(index));
        preferencesChanged();
    });

    auto* logo = new QLabel;
    logo->setPixmap(tintedIcon("logo", {}).pixmap(32));
    QBoxLayout* brand = row({logo, grow(label(Tr::tr("Danlu"), TextRole::Heading))});
    brand->setContentsMargins(space::kTiny, space::kTiny, 0, space::kMedium);
    setLayout(column({brand, entries, grow(), language, appearance}));
    layout()->setContentsMargins(space::kMedium, space::kMedium, space::kMedium, space::kLarge);
}

void Sidebar::setCurrent(Page page, const QString& jobName) {
    for (int index = 0; index < m_entries.size(); ++index)
        m_entries.at(index)->setChecked(index == static_cast<int>(page));
    QAbstractButton* job = m_entries.at(static_cast<int>(Page::Job));
    job->setText(jobName);
    job->setShortcut({});  // An ampersand in the name would have made one.
    job->setVisible(!jobName.isEmpty());
}

}  // namespace danlu
