#include <QComboBox>
#include <QPushButton>
#include <QTest>

#include "dataset/media/video_writer.h"
#include "helpers/photographs.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/dataset/masks/mask_canvas.h"
#include "ui/media/video/item_player.h"

namespace danlu::test {

class MaskBrowserTests : public QObject {
    Q_OBJECT

    /// Red in its left half, and green in its right.
    static void addPicture(Scratch& folder, const std::string& name) {
        Frames picture{.count = 1, .height = 480, .width = 832};
        for (int pixel = 0; pixel < 480 * 832; ++pixel) {
            const bool isLeft = pixel % 832 < 416;
            for (const int value : {isLeft ? 255 : 0, isLeft ? 0 : 255, 0}) picture.rgb_THWC.push_back(value);
        }
        folder.write(name + ".txt", "a flag " + name);
        writeVideo(folder / (name + ".png"), picture);
    }

    static void settle(Session& session) {
        const Workspace& workspace = session.workspace();
        if (!QTest::qWaitFor([&] { return !workspace.preparation.isRunning() && workspace.dataset.isSettled(); },
                             kPatience))
            throw std::runtime_error("No end to the scan");
        QCoreApplication::processEvents();
    }

    static bool isRightHalfVeiled(const Session& session) {
        const QImage& frame = session.find<ItemPlayer>("item-player").frame();
        return !frame.isNull() && frame.pixelColor(frame.width() * 3 / 4, frame.height() / 2).red() > 100;
    }

private Q_SLOTS:
    static void aPaintedMaskIsSavedShownAndTakenBack() {
        Scratch folder;
        addPicture(folder, "a");
        Session session;
        session.drop(folder.path());
        settle(session);
        session.click("edit-mask");
        auto& canvas = session.find<MaskCanvas>("mask-canvas");
        QTRY_VERIFY_WITH_TIMEOUT(!canvas.levels().isNull(), kPatience);
        QVERIFY(!session.offers("save-mask"));
        const QPoint right(canvas.width() * 3 / 4, canvas.height() / 2);
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, right - QPoint(canvas.width() / 2, 0));
        session.click("undo-stroke");
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, right);
        session.click("invert-mask");
        session.click("save-mask");
        settle(session);
        const QImage mask(QString::fromStdString(folder / "a-masklabel.png"));
        QCOMPARE(mask.size(), QSize(832, 480));
        QCOMPARE(mask.pixelColor(624, 240), QColor(Qt::black));
        QCOMPARE(mask.pixelColor(208, 240), QColor(Qt::white));
        QCOMPARE(session.text("dataset-summary"), "1 of 1 will train");
        QTRY_VERIFY_WITH_TIMEOUT(isRightHalfVeiled(session), kPatience);
        photograph(session, "mask");
        photograph(session, "mask-painter", [&] { session.click("edit-mask"); });

        session.click("edit-mask");
        session.click("remove-mask");
        settle(session);
        QVERIFY(!fs::exists(folder / "a-masklabel.png"));
        QTRY_VERIFY_WITH_TIMEOUT(!isRightHalfVeiled(session), kPatience);
        session.workspace().dataset.undo();
        settle(session);
        QCOMPARE(QImage(QString::fromStdString(folder / "a-masklabel.png")), mask);
    }

    static void aModelMasksTheSubjects() {
        Scratch folder;
        addPicture(folder, "a");
        Session session;
        session.drop(folder.path());
        settle(session);
        Q_EMIT session.find<QPushButton>("dataset-menu").pressed();
        session.choose("dataset-menu", "Mask the subjects with a model...");
        auto& models = session.find<QComboBox>("drafting-model");
        QTRY_VERIFY_WITH_TIMEOUT(models.currentText().startsWith("BiRefNet_lite"), kPatience);
        Session::willPick(sourceFolder() / "tests/golden/subject_network");
        models.setCurrentIndex(models.findText("From a folder..."));
        session.click("start-masking");
        settle(session);
        QVERIFY2(session.text("preparation").startsWith("Masks written"), qPrintable(session.text("preparation")));
        QTRY_VERIFY_WITH_TIMEOUT(isRightHalfVeiled(session), kPatience);
    }

    static void aMovingMaskThatDoesNotFitIsNotPaintedOver() {
        DatasetItem item{.path = "a.mp4"};
        item.problems.push_back({"mask_wrong_length", {{"mask", "a-masklabel.mov"}}});
        QVERIFY(hasMovingMask(item));
    }

    static void aFurtherSourceIsGivenItsRole() {
        Scratch folder;
        for (const char* name : {"own/a", "others/b"}) addPicture(folder, name);
        Session session;
        session.drop(folder / "own");
        settle(session);
        DatasetModel& dataset = session.workspace().dataset;
        dataset.addSource(folder / "others");
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("source-role"), kPatience);
        auto& role = session.find<QComboBox>("source-role");
        Q_EMIT role.activated(role.findText("Regularisation"));
        QCOMPARE(readSources(dataset.job()).at(1).role, SourceRole::Regularise);
        QCOMPARE(readSources(dataset.job()).at(0).role, SourceRole::Teach);
        photograph(session, "source-role");
    }
};

const Suite<MaskBrowserTests> kMaskBrowserSuite;

}  // namespace danlu::test

#include "mask_browser_test.moc"
