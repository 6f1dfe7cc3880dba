#include "ui/widgets/controls.h"

#include <QApplication>
#include <QDesktopServices>
#include <QMenu>
#include <QMessageBox>
#include <QPainter>
#include <QTextDocument>
#include <QUrl>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/theme/style.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

class ElidedLabel : public QLabel {
public:
    [[nodiscard]] QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const bool fits = fontMetrics().size(0, text()).width() <= width();
        const QString wholeText = fits ? QString() : plainToolTip(text());
        // A tip that its owner set stays.
        if (toolTip() == std::exchange(m_ownTip, wholeText)) setToolTip(wholeText);
        const QString shown = fits ? text() : fontMetrics().elidedText(text(), Qt::ElideRight, width());
        QPainter(this).drawText(rect(), static_cast<int>(alignment()) | Qt::TextSingleLine, shown);
    }

private:
    QString m_ownTip;
};

QLabel* dress(QLabel* widget, const QString& text, TextRole role) {
    widget->setTextFormat(Qt::PlainText);
    widget->setText(text);
    widget->setFont(fontFor(role));
    if (role >= TextRole::Muted) setTextColor(*widget, theme().muted);
    return widget;
}

}  // namespace

QLabel* label(const QString& text, TextRole role) {
    return dress(new QLabel, text, role);
}

QLabel* paragraph(const QString& text, TextRole role) {
    QLabel* widget = label(text, role);
    widget->setWordWrap(true);
    widget->setMinimumWidth(1);  // Or else a long path would set the width.
    widget->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return widget;
}

QLabel* elidedLabel(const QString& text, TextRole role) {
    return dress(new ElidedLabel, text, role);
}

void setTextColor(QWidget& widget, const QColor& color) {
    QPalette palette = widget.palette();
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) palette.setColor(role, color);
    widget.setPalette(palette);
}

QString plainToolTip(const QString& text) {
    return Qt::convertFromPlainText(text, Qt::WhiteSpaceNormal);
}

QPushButton* button(const char* name, const QString& text, std::function<void()> action) {
    auto* widget = new QPushButton(text);
    widget->setObjectName(name);
    widget->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    QObject::connect(widget, &QPushButton::clicked, widget, std::move(action));
    return widget;
}

QPushButton* primaryButton(const char* name, const QString& text, std::function<void()> action) {
    QPushButton* widget = button(name, text, std::move(action));
    widget->setProperty(kPrimaryProperty, true);
    widget->setFont(fontFor(TextRole::Strong));
    return widget;
}

QPushButton* menuButton(const char* name, const QString& purpose,
                        const QList<std::pair<QString, std::function<void()>>>& entries) {
    QPushButton* widget = button(name, {}, [] {});
    widget->setIcon(tintedIcon("more", theme().muted));
    widget->setAccessibleName(purpose);
    widget->setToolTip(purpose);
    widget->setFixedWidth(kControlHeight + space::kTiny);
    auto* menu = new QMenu(widget);
    for (const auto& [title, action] : entries) menu->addAction(title, widget, action);
    QObject::connect(widget, &QPushButton::clicked, menu, [widget, menu] {
        menu->popup(widget->mapToGlobal(QPoint(widget->width() - menu->sizeHint().width(), widget->height())));
    });
    return widget;
}

QProgressBar* progressBar() {
    auto* bar = new QProgressBar;
    bar->setRange(0, 1000);
    bar->setTextVisible(false);
    bar->setFixedHeight(6);
    return bar;
}

void setProgress(QProgressBar& bar, std::int64_t done, std::int64_t total) {
    bar.setValue(total > 0 ? static_cast<int>(std::min(done, total) * bar.maximum() / total) : 0);
}

QWidget* emptyState(const QString& icon, const QString& title, const QString& hint, QWidget* action) {
    auto* picture = new QLabel;
    picture->setPixmap(tintedIcon(icon, theme().wash(theme().text, 0.35F)).pixmap(48));
    QLabel* heading = label(title, TextRole::Heading);
    QLabel* explanation = paragraph(hint, TextRole::Muted);
    for (QLabel* part : {picture, heading, explanation}) part->setAlignment(Qt::AlignCenter);
    QBoxLayout* layout = column({grow(), picture, heading, explanation});
    if (action != nullptr) {
        layout->addSpacing(space::kSmall);
        layout->addWidget(action, 0, Qt::AlignHCenter);
    }
    layout->addStretch(1);
    return group(row({grow(), grow(layout, 4), grow()}));
}

void openInDesktop(const fs::path& path) {
    if (QDesktopServices::openUrl(QUrl::fromLocalFile(toQString(path)))) return;
    auto* notice =
        new QMessageBox(QMessageBox::Information, Tr::tr("Danlu"),
                        Tr::tr("This desktop has no program to open it with. It is at:") + '\n' + toQString(path),
                        QMessageBox::Ok, QApplication::activeWindow());
    notice->setTextFormat(Qt::PlainText);
    notice->setTextInteractionFlags(Qt::TextSelectableByMouse);
    notice->setAttribute(Qt::WA_DeleteOnClose);
    notice->open();
}

}  // namespace danlu
