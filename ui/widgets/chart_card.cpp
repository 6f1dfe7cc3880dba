#include <QFileDialog>
#include <QFileInfo>
#include <QPainter>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

ChartLegend::ChartLegend() {
    setObjectName("legend");
    setFont(fontFor(TextRole::Caption));
    setFixedHeight(fontMetrics().height());
}

void ChartLegend::setLines(QList<Chart::Line> lines) {
    m_lines = std::move(lines);
    QStringList names;
    for (const Chart::Line& line : m_lines) names << line.name;
    setAccessibleName(names.join('\n'));
    update();
}

void ChartLegend::paintEvent(QPaintEvent* /*event*/) {
    constexpr int kStroke = 16;
    int whole = -space::kLarge;
    for (const Chart::Line& line : m_lines)
        whole += kStroke + space::kTiny + fontMetrics().horizontalAdvance(line.name) + space::kLarge;
    QPainter painter(this);
    int left = std::max(0, (width() - whole) / 2);
    for (const Chart::Line& line : m_lines) {
        QPen pen(line.color, 2, line.style, Qt::FlatCap);
        if (line.style == Qt::DashLine) pen.setDashPattern({3, 2});
        painter.setPen(pen);
        painter.drawLine(left, height() / 2, left + kStroke, height() / 2);
        left += kStroke + space::kTiny;
        painter.setPen(theme().muted);
        painter.drawText(rect().adjusted(left, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine, line.name);
        left += fontMetrics().horizontalAdvance(line.name) + space::kLarge;
    }
}

QWidget* chartCard(const QString& title, Chart* chart, QWidget* note, QWidget* footer) {
    chart->setAccessibleName(title);
    auto* failure = new Banner("chart-failure");
    const auto saver = [chart, failure](const QString& extension) {
        return [=] {
            QString file = QFileDialog::getSaveFileName(chart->window(), Tr::tr("Export the chart"),
                                                        chart->objectName() + extension, '*' + extension);
            if (file.isEmpty()) return;
            if (!file.endsWith(extension, Qt::CaseInsensitive) && !QFileInfo::exists(file + extension))
                file += extension;
            failure->attempt([&] { chart->save(toPath(file)); });
        };
    };
    QPushButton* exports =
        menuButton("export-chart", Tr::tr("Export the chart"),
                   {{Tr::tr("Export as PNG..."), saver(".png")}, {Tr::tr("Export as CSV..."), saver(".csv")}});
    exports->setFlat(true);
    exports->setFixedSize(28, 24);
    QBoxLayout* header = row({label(title, TextRole::Heading), note != nullptr ? grow(note) : grow(), exports});
    QBoxLayout* content = column({header, failure, grow(chart)}, space::kTiny);
    if (footer != nullptr) content->addWidget(footer);
    return card(content, space::kMedium);
}

}  // namespace danlu
