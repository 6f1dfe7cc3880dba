#pragma once

#include <QElapsedTimer>
#include <QImage>
#include <QObject>
#include <map>

#include "app/background.h"
#include "app/history/job_store.h"
#include "job/medium.h"

namespace danlu {

/// What a list shows of a job beyond its record.
struct JobDigest {
    /// Of the latest preview; null for a job that makes no pictures.
    QImage thumbnail;
    Medium medium = Medium::Video;
    fs::path dataset;
    std::optional<double> learningRate;
    double elapsed = 0;
};

/// Reads digests from the jobs' folders in the background, and only those that are asked for.
class JobDigests : public QObject {
    Q_OBJECT

public:
    /// What is known so far. If that is out of date, `read` follows.
    const JobDigest& of(const JobRecord& record);
    void forget(const fs::path& folder) { m_entries.erase(folder); }

Q_SIGNALS:
    void read(const danlu::fs::path& folder);

private:
    struct Entry {
        JobDigest digest;
        std::int64_t eventBytes = -1;
        QElapsedTimer age;
        Background reading;
    };

    void load(const fs::path& folder, Entry& entry);

    std::map<fs::path, Entry> m_entries;
};

}  // namespace danlu
