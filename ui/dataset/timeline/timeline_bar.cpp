#include "ui/dataset/timeline/timeline_bar.h"

#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {

TimelineBar::TimelineBar(DatasetModel& dataset, QWidget* extras)
    : m_timeline(new Timeline(dataset)),
      m_remove(button("remove-cut", Tr::tr("Remove cut"), [this] { m_timeline->removeNearestCut(); })) {
    QLabel* time = elidedLabel({}, TextRole::Caption);
    time->setObjectName("playhead-time");
    QPushButton* cut = button("add-cut", Tr::tr("Cut here"), [this] { m_timeline->addCut(); });
    cut->setToolTip(Tr::tr("Divides the item at the playhead. The file stays as it is."));
    m_remove->setToolTip(Tr::tr("Joins the two items at the cut nearest to the playhead, with both their texts."));
    const auto zoom = [this](const char* name, const QString& sign, const QString& title, double factor) {
        QPushButton* each = button(name, sign, [this, factor] { m_timeline->zoomBy(factor); });
        each->setFixedWidth(kControlHeight);
        each->setToolTip(title);
        each->setAccessibleName(title);
        return each;
    };
    QBoxLayout* buttons = row({grow(time), cut, m_remove, zoom("zoom-out", "−", Tr::tr("Zoom out"), 0.5),
                               zoom("zoom-in", "+", Tr::tr("Zoom in"), 2)},
                              space::kTiny);
    if (extras != nullptr) buttons->insertWidget(1, extras);
    buttons->setContentsMargins(space::kSmall, 0, space::kTiny, 0);
    setLayout(column({buttons, m_timeline}, space::kTiny));
    connect(m_timeline, &Timeline::playheadMoved, time, [this, time] {
        time->setText(formatPlayhead(m_timeline->playhead()) + " / " + formatPlayhead(m_timeline->fileSeconds()));
    });
}

void TimelineBar::setItem(const DatasetItem& item) {
    setVisible(item.hasDuration());
    if (!item.hasDuration()) return;
    m_timeline->setItem(item);
    m_remove->setEnabled(m_timeline->hasCuts());
}

}  // namespace danlu
