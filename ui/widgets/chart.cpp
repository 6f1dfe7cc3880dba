#include "ui/widgets/chart.h"

#include <qcustomplot.h>

#include <QBuffer>
#include <QToolTip>
#include <cmath>

#include "app/charts/curve_table.h"
#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kColumns = 400;

class Ticker : public QCPAxisTicker {
public:
    Ticker(Chart::Format format, double unit, double smallestStep, int count)
        : m_format(std::move(format)), m_unit(unit), m_smallestStep(smallestStep) {
        setTickCount(count);
    }

protected:
    double getTickStep(const QCPRange& range) override {
        double scale = 1;
        while (m_unit > 1 && range.upper / scale >= m_unit) scale *= m_unit;
        const double exact = range.size() / scale / mTickCount;
        const double power = std::pow(10, std::floor(std::log10(exact)));
        return std::max(pickClosest(exact / power, {1, 2, 5, 10}) * power * scale, m_smallestStep);
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        return tick == 0 ? "0" : m_format(tick);
    }

private:
    Chart::Format m_format;
    double m_unit;
    double m_smallestStep;
};

void dress(QCPAxis& axis, const QSharedPointer<Ticker>& ticker) {
    axis.setTicker(ticker);
    axis.setBasePen(Qt::NoPen);
    axis.setTickPen(Qt::NoPen);
    axis.setSubTicks(false);
    axis.setTickLabelFont(fontFor(TextRole::Caption));
    axis.setTickLabelColor(theme().muted);
    axis.grid()->setPen(QPen(theme().wash(theme().text, 0.08F), 0));
    axis.grid()->setZeroLinePen(Qt::NoPen);
}

}  // namespace

Chart::Chart(const char* name, Format format, double unit) : m_plot(new QCustomPlot), m_format(std::move(format)) {
    setObjectName(name);
    setLayout(column({m_plot}));
    setFocusPolicy(Qt::TabFocus);
    m_plot->setFocusPolicy(Qt::NoFocus);
    m_plot->setMinimumHeight(64);
    m_plot->setPlottingHint(QCP::phFastPolylines);
    m_plot->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_plot->setBackground(theme().card);
    dress(*m_plot->xAxis,
          QSharedPointer<Ticker>::create([](double step) { return QString::number(step, 'f', 0); }, 1, 1, 5));
    dress(*m_plot->yAxis, QSharedPointer<Ticker>::create(m_format, unit, 0, 3));
    m_plot->xAxis->grid()->setVisible(false);
    m_plot->xAxis->setBasePen(QPen(theme().border, 0));

    // Fixed margins line up the step axes of charts that stand above one another.
    const QFontMetrics metrics(fontFor(TextRole::Caption));
    QCPAxisRect* area = m_plot->axisRect();
    area->setAutoMargins(QCP::msNone);
    area->setMargins({metrics.horizontalAdvance("00.0 MB") + space::kSmall, space::kSmall, space::kLarge,
                      metrics.height() + space::kTiny});
    area->setRangeDrag(Qt::Horizontal);
    area->setRangeZoom(Qt::Horizontal);
    m_plot->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);

    connect(m_plot->xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, [this](const QCPRange& range) {
        const QCPRange bounded = range.bounded(0, m_lastStep);
        m_zoomed = bounded.size() < m_lastStep;
        const QSignalBlocker quiet(m_plot->xAxis);
        m_plot->xAxis->setRange(bounded);
        redraw();
    });
    connect(m_plot, &QCustomPlot::mouseDoubleClick, this, [this] {
        m_zoomed = false;
        redraw();
    });
    connect(m_plot, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) { showValuesAt(event->pos()); });
}

void Chart::setContent(QList<Line> lines, int lastStep, QList<Mark> marks) {
    m_lines = std::move(lines);
    m_marks = std::move(marks);
    m_lastStep = std::max(lastStep, 1);
    m_plot->xAxis->setTickLabels(lastStep > 0);
    redraw();
}

void Chart::redraw() {
    const QSignalBlocker quiet(m_plot->xAxis);
    if (!m_zoomed) m_plot->xAxis->setRange(0, m_lastStep);
    const QCPRange steps = m_plot->xAxis->range();
    m_plot->clearItems();
    m_plot->clearGraphs();
    std::vector<double> values;
    for (const Line& line : m_lines) {
        QCPGraph* graph = m_plot->addGraph();
        graph->setName(line.name);
        const std::vector<Curve::Point> points = line.curve->outline(steps.lower, steps.upper, kColumns);
        if (m_divider > 0) graph->addData(m_divider + 0.5, std::nan(""));
        for (const auto& [step, value] : points) {
            graph->addData(step, value);
            if (!std::isnan(value)) values.push_back(value);
        }
        // A dense zigzag is a band at any width, and slow to draw smoothly.
        const bool isDense = std::ssize(points) > kColumns && steps.size() > 4 * kColumns;
        QPen pen(line.color, isDense ? 0 : line.width, line.style,
                 line.style == Qt::SolidLine ? Qt::RoundCap : Qt::FlatCap);
        if (line.style == Qt::DashLine) pen.setDashPattern({5, 5});
        graph->setPen(pen);
        graph->setAntialiased(!isDense);
        if (points.size() == 1) graph->setScatterStyle({QCPScatterStyle::ssDisc, 5});
    }
    m_plot->yAxis->setTickLabels(!values.empty());
    for (const Mark& mark : m_marks) {
        if (!mark.step) values.push_back(mark.value);
    }
    const auto [lowest, highest] = std::ranges::minmax(values.empty() ? std::vector{0.0, 1.0} : values);
    const double margin = 0.08 * (highest > lowest ? highest - lowest : highest);
    const double lower = m_includesZero ? 0 : std::max(0.0, lowest - margin);
    double upper = m_includesZero ? highest * 1.4 : highest + margin;
    // QCustomPlot ignores an empty range, which is what values that are all 0 give.
    if (upper == lower) upper = lower + 1;
    m_plot->yAxis->setRange(lower, std::min(upper, m_ceiling.value_or(upper)));
    for (const Mark& mark : m_marks) drawMark(mark);
    if (m_divider > 0) drawDivider();
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

std::pair<double, double> Chart::valueRange() const {
    const QCPRange range = m_plot->yAxis->range();
    return {range.lower, range.upper};
}

void Chart::drawMark(const Mark& mark) {
    auto* words = new QCPItemText(m_plot);
    words->setText(mark.name);
    words->setFont(fontFor(TextRole::Caption));
    words->setColor(mark.step ? theme().info : theme().muted);
    words->setPadding({space::kTiny, 0, space::kTiny, 0});
    words->setBrush(theme().card);
    const QCPRange steps = m_plot->xAxis->range();
    const double step = mark.step.value_or(steps.upper);
    auto* tracer = new QCPItemTracer(m_plot);
    tracer->position->setCoords(step, mark.value);
    tracer->setStyle(mark.step ? QCPItemTracer::tsCircle : QCPItemTracer::tsNone);
    tracer->setSize(9);
    tracer->setClipToAxisRect(!steps.contains(step));
    tracer->setPen(QPen(theme().card));
    tracer->setBrush(theme().info);
    // The words go to the side that has room, and hide the curves behind them.
    const bool isBelow = mark.step && mark.value > m_plot->yAxis->range().center();
    words->position->setParentAnchor(tracer->position);
    words->position->setCoords(0, (isBelow ? 1 : -1) * (mark.step ? space::kSmall : 2));
    words->setPositionAlignment((isBelow ? Qt::AlignTop : Qt::AlignBottom) |
                                (step > steps.center() ? Qt::AlignRight : Qt::AlignLeft));
    words->setClipToAxisRect(!steps.contains(step));
    if (mark.step) return;
    auto* level = new QCPItemStraightLine(m_plot);
    level->point1->setCoords(0, mark.value);
    level->point2->setCoords(1, mark.value);
    level->setPen(QPen(theme().muted, 0, Qt::DotLine));
}

void Chart::drawDivider() {
    auto* divider = new QCPItemStraightLine(m_plot);
    divider->point1->setCoords(m_divider + 0.5, 0);
    divider->point2->setCoords(m_divider + 0.5, 1);
    divider->setPen(QPen(theme().muted, 0, Qt::DotLine));
}

void Chart::keyPressEvent(QKeyEvent* event) {
    QCPAxis& axis = *m_plot->xAxis;
    const int key = event->key();
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        axis.scaleRange(key == Qt::Key_Minus ? 2 : 0.5);
    } else if (key == Qt::Key_Left || key == Qt::Key_Right) {
        axis.moveRange(axis.range().size() / (key == Qt::Key_Left ? -4 : 4));
    } else if (key == Qt::Key_Home) {
        axis.setRange(0, m_lastStep);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void Chart::save(const fs::path& file) const {
    if (QString::fromStdString(file.string()).endsWith(".csv", Qt::CaseInsensitive)) {
        QList<std::pair<QString, const Curve*>> curves;
        for (const Line& line : m_lines) curves.append({line.name, line.curve});
        return writeFileAtomically(file, curvesAsCsv(curves));
    }
    // Away from the page, nothing else says which line is which.
    m_plot->legend->setVisible(true);
    m_plot->legend->setBrush(theme().card);
    m_plot->legend->setBorderPen(QPen(theme().border));
    m_plot->legend->setTextColor(theme().text);
    QBuffer picture;
    m_plot->toPixmap(800, 400, 2).save(&picture, "PNG");
    m_plot->legend->setVisible(false);
    writeFileAtomically(file, picture.data().toStdString());
}

void Chart::showValuesAt(const QPoint& position) {
    const double pointed = m_plot->xAxis->pixelToCoord(position.x());
    const double step = std::round(pointed);
    const double reach = std::max(0.5, m_plot->xAxis->pixelToCoord(position.x() + 3) - pointed);
    QStringList lines;
    for (const Line& line : m_lines) {
        if (line.curve->empty()) continue;
        const Curve::Point& point = line.curve->nearest(step);
        if (std::abs(point.step - step) <= reach && !std::isnan(point.value))
            lines << Tr::tr("%1: %2").arg(line.name, m_format(point.value)).toHtmlEscaped();
    }
    if (lines.isEmpty()) {
        QToolTip::hideText();
        return;
    }
    lines.prepend("<b>" + Tr::tr("Step %1").arg(step, 0, 'f', 0) + "</b>");
    QToolTip::showText(m_plot->mapToGlobal(position), "<p style='white-space:pre'>" + lines.join("<br>"), m_plot);
}

}  // namespace danlu
