#include "protocol/tensorboard.h"

#include <QTest>

#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class TensorBoardTests : public QObject {
    Q_OBJECT

    static Json step(int number, double loss) {
        return {{"event", "step"},
                {"step", number},
                {"loss", loss},
                {"grad_norm", 2.0},
                {"learning_rate", 1e-4},
                {"seconds", 0.5},
                {"peak_bytes", {3LL << 30, 5LL << 30}}};
    }

private Q_SLOTS:
    void writesTheBytesThatTensorBoardWould() {
        const Scratch scratch;
        TensorBoardLog log(scratch / "tensorboard");
        const auto start = [](int from) { return Json{{"event", "started"}, {"from_step", from}}; };
        for (Json event : {start(0), step(1, 0.5), Json{{"event", "progress"}}, step(300, 0.75), start(1),
                           step(2, 0.25), Json{{"event", "validation"}, {"step", 2}, {"loss", 0.125}}}) {
            event["time"] = 1000.5;
            log.write(event);
        }
        QVERIFY(readFile(scratch / "tensorboard/events.out.tfevents.1000.danlu") ==
                readFile(sourceFolder() / "tests/golden/events.tfevents"));
    }
};

const Suite<TensorBoardTests> kTensorBoardSuite;

}  // namespace danlu::test

#include "tensorboard_test.moc"
