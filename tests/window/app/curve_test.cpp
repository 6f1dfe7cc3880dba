#include <QTest>
#include <algorithm>
#include <cmath>

#include "app/charts/curve_table.h"
#include "support/suite.h"

namespace danlu::test {

class CurveTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anOutlineIsShortAndKeepsEverySpike() {
        Curve curve;
        for (int step = 1; step <= 100'000; ++step) curve.append(step, step % 7919 == 0 ? step : std::sin(step));
        curve.append(90'001, -5);  // As after a resume.
        for (const auto& [from, to] : {std::pair(0, 100'000), {7000, 16'000}, {7900, 7950}, {89'990, 95'000}}) {
            const std::vector<Curve::Point> outline = curve.outline(from, to, 100);
            QVERIFY(outline.size() <= 202 && std::ranges::is_sorted(outline, {}, &Curve::Point::step));
            for (const auto& [step, value] : curve.points()) {
                if (step < from || step > to || std::abs(value) <= 1) continue;
                QCOMPARE(std::ranges::count(outline, value, &Curve::Point::value), 1);
            }
            QVERIFY(outline.back().step <= 90'001);
        }
        QVERIFY(curve.outline(200'000, 300'000, 100).size() <= 1);
    }

    void aTableJoinsCurvesByStepAndKeepsNamesAsText() {
        Curve dense;
        Curve sparse;
        for (const int step : {1, 2, 3}) dense.append(step, step == 3 ? std::nan("") : step / 10.0);
        sparse.append(2, 1e-5);
        QCOMPARE(curvesAsCsv({{"=1+1", &dense}, {"a \"b\", c", &sparse}}),
                 "\xEF\xBB\xBFstep,\"'=1+1\",\"a \"\"b\"\", c\"\n1,0.1,\n2,0.2,1e-05\n3,,\n");
    }
};

const Suite<CurveTests> kCurveSuite;

}  // namespace danlu::test

#include "curve_test.moc"
