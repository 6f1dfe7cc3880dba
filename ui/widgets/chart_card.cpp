#include <QFileDialog>
#include <QFileInfo>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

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
