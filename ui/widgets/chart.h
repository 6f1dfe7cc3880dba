#pragma once

#include <QWidget>
#include <functional>
#include <optional>
#include <utility>

#include "app/charts/curve.h"
#include "base/files.h"

class QCustomPlot;

namespace danlu {

/// Curves over training steps. The wheel or + and - zoom, dragging or the arrow keys pan, and a double click or Home
/// shows everything again; the values under the pointer appear as a tooltip. It keeps QCustomPlot's long header out of
/// the pages.
class Chart : public QWidget {
public:
    using Format = std::function<QString(double)>;
    struct Line {
        QString name;
        const Curve* curve = nullptr;  ///< Must live until the next setContent.
        QColor color;
        double width = 2;
        Qt::PenStyle style = Qt::SolidLine;
    };
    /// A named point, or without a step a level across the chart.
    struct Mark {
        QString name;
        double value = 0;
        std::optional<int> step;
    };

    /// `unit` is the size of the round numbers on the value axis: 1024 for bytes, 1 otherwise.
    Chart(const char* name, Format format, double unit = 1);

    /// Draws soon, with the step axis reaching to `lastStep`.
    void setContent(QList<Line> lines, int lastStep, QList<Mark> marks = {});
    /// Makes the value axis start at zero.
    void includeZero() { m_includesZero = true; }
    /// From the next setContent on, the value axis ends there at the highest.
    void setCeiling(std::optional<double> ceiling) { m_ceiling = ceiling; }
    /// From the next setContent on, the curves are cut after that step, where a line stands. 0 is for no cut.
    void setDivider(int step) { m_divider = step; }
    /// The lower and the upper end of the value axis.
    [[nodiscard]] std::pair<double, double> valueRange() const;
    [[nodiscard]] const QList<Mark>& marks() const { return m_marks; }

    /// A .csv file gets every value, any other a PNG of what is shown. Throws Error.
    void save(const fs::path& file) const;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void redraw();
    void drawMark(const Mark& mark);
    void drawDivider();
    void showValuesAt(const QPoint& position);

    QCustomPlot* m_plot;
    Format m_format;
    QList<Line> m_lines;
    QList<Mark> m_marks;
    int m_lastStep = 1;
    int m_divider = 0;
    std::optional<double> m_ceiling;
    bool m_includesZero = false;
    bool m_zoomed = false;
};

/// Says which line of a chart is which.
class ChartLegend : public QWidget {
public:
    ChartLegend();
    void setLines(QList<Chart::Line> lines);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QList<Chart::Line> m_lines;
};

/// The chart on a card, under its title, an optional note, and the button that exports it.
QWidget* chartCard(const QString& title, Chart* chart, QWidget* note = nullptr, QWidget* footer = nullptr);

}  // namespace danlu
