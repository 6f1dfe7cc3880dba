#pragma once

#include <QWidget>
#include <functional>

#include "dataset/report.h"

namespace danlu {

class BarChart;

/// How the items that train spread over buckets or speakers, and over durations. A click on a bar asks for its items.
class DatasetCharts : public QWidget {
public:
    DatasetCharts(std::function<void(const Bucket&)> pickBucket, std::function<void(int range)> pickDuration,
                  std::function<void(const std::string&)> pickSpeaker);

    void setSummary(const DatasetSummary& summary, Medium medium);

private:
    void showBuckets(const DatasetSummary& summary);
    void showSpeakers(const DatasetSummary& summary);

    std::vector<Bucket> m_buckets;
    std::vector<std::string> m_speakers;
    int m_firstRange = 0;  ///< Recordings have no bar for images.
    BarChart* m_bucketChart;
    BarChart* m_speakerChart;
    BarChart* m_durationChart;
};

/// The buckets with their samples, the fullest first.
std::vector<std::pair<Bucket, int>> fullestBuckets(const DatasetSummary& summary);
/// The speakers with their totals, the longest first.
std::vector<std::pair<std::string, SpeakerTotal>> longestSpeakers(const DatasetSummary& summary);
QString describeDurationRange(int range);

}  // namespace danlu
