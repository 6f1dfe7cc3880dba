#include <QTest>
#include <cmath>
#include <set>

#include "dataset/dataset.h"
#include "support/suite.h"

namespace danlu::test {

class BucketTests : public QObject {
    Q_OBJECT

    static Bucket bucketOf(int width, int height, int jobWidth = 832, int jobHeight = 480, Geometry geometry = {}) {
        return chooseBucket({.width = width, .height = height, .frames = 300, .seconds = 10},
                            {.width = jobWidth, .height = jobHeight, .frames = 81, .fps = 16}, geometry);
    }

private Q_SLOTS:
    void aClipOfTheJobsRatioGetsExactlyItsSize() {
        for (int width = 16; width <= 1280; width += 16) {
            for (int height = 16; height <= 1280; height += 16) {
                QCOMPARE(bucketOf(3 * width, 3 * height, width, height), (Bucket{81, height, width}));
            }
        }
    }

    void nearSizesShareABucketAndPortraitMirrorsIt() {
        for (const auto& [width, height] : {std::pair(853, 481), {1920, 1080}, {1920, 1088}, {640, 352}}) {
            QCOMPARE(bucketOf(width, height), (Bucket{81, 480, 832}));
            QCOMPARE(bucketOf(height, width), (Bucket{81, 832, 480}));
        }
        QCOMPARE(bucketOf(1000, 1010), bucketOf(512, 512));
    }

    void theCropOfAnOddSizeIsKnown() {
        // 481 * 832 / 480 = 833.7
        QCOMPARE(centreCrop(853, 481, bucketOf(853, 481)), (Crop{9, 0, 834, 481}));
    }

    void bucketsAreFewLegalAndNearTheArea() {
        for (const int multiple : {8, 16, 32}) {
            std::set<Bucket> buckets;
            for (int width = 250; width <= 4000; width += 7) {
                const Bucket bucket = bucketOf(width, 1000, 832, 480, {.sideMultiple = multiple});
                buckets.insert(bucket);
                QVERIFY(bucket.width % multiple == 0 && bucket.height % multiple == 0);
                QVERIFY(bucket.width * bucket.height <= 832 * 480 && bucket.width * bucket.height > 0.9 * 832 * 480);
                const Crop crop = centreCrop(width, 1000, bucket);
                QVERIFY2(crop.width * crop.height > 0.8 * width * 1000, qPrintable(QString::number(width)));
            }
            QVERIFY(buckets.size() <= 15);
        }
    }

    void theSmallestJobStillGivesLegalSizes() {
        QCOMPARE(bucketOf(9000, 1, 16, 16), (Bucket{81, 16, 16}));
        QCOMPARE(bucketOf(100, 100, 70, 70), (Bucket{81, 64, 64}));
    }

    void lengthsFitTheModel() {
        const auto length = [](double seconds, int most, int stride) {
            return chooseBucket({.width = 64, .height = 64, .seconds = seconds},
                                {.width = 64, .height = 64, .frames = most, .fps = 16}, {.frameStride = stride})
                .frames;
        };
        QCOMPARE(length(0, 81, 4), 1);
        QCOMPARE(length(4.0 / 16, 81, 4), 1);
        QCOMPARE(length(5.0 / 16, 81, 4), 5);
        QCOMPARE(length(100, 80, 4), 77);
        QCOMPARE(length(100, 80, 8), 73);
    }
};

const Suite<BucketTests> kBucketSuite;

}  // namespace danlu::test

#include "bucket_test.moc"
