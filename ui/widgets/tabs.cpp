#include "ui/widgets/tabs.h"

#include <QAbstractButton>
#include <QApplication>
#include <QPainter>

#include "ui/widgets/layout.h"

namespace danlu {
namespace {

class Title : public QAbstractButton {
public:
    explicit Title(const Tabs::Tab& tab) {
        setObjectName(tab.name);
        setText(tab.title);
        setCheckable(true);
        setAutoExclusive(true);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setFixedSize(QFontMetrics(fontFor(TextRole::Strong)).horizontalAdvance(tab.title) + space::kPage,
                     kControlHeight);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, theme().accent);
        painter.setFont(fontFor(isChecked() ? TextRole::Strong : TextRole::Body));
        painter.setPen(isChecked() || underMouse() ? theme().text : theme().muted);
        painter.drawText(rect(), Qt::AlignCenter, text());
        if (isChecked()) painter.fillRect(space::kMedium, height() - 2, width() - space::kPage, 2, theme().accent);
    }
};

}  // namespace

Tabs::Tabs(QList<Tab> tabs, int& current) {
    QBoxLayout* titles = row({}, 0);
    QBoxLayout* page = column({});
    setLayout(column({titles, grow(page)}));
    for (int index = 0; index < tabs.size(); ++index) {
        if (!tabs.at(index).build) continue;
        auto* title = new Title(tabs.at(index));
        titles->addWidget(title);
        connect(title, &Title::toggled, this, [this, page, index, &current, build = tabs.at(index).build](bool chosen) {
            if (!chosen) return;
            current = index;
            // Or else the focus of the page that goes would jump to the sidebar.
            if (const QWidget* old = page->isEmpty() ? nullptr : page->itemAt(0)->widget();
                old != nullptr && old->isAncestorOf(QApplication::focusWidget()))
                setFocus();
            clearLayout(*page);
            page->addWidget(build());
        });
        title->setChecked(index == current);
    }
    titles->addStretch(1);
}

}  // namespace danlu
