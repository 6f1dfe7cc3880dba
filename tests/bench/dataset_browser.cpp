// Opens folders of 1,000 and 10,000 clips in the real window. results.md has the method and the figures.

#include <sys/resource.h>
#include <unistd.h>

#include <QAbstractButton>
#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QListView>
#include <QProcess>
#include <QScrollBar>
#include <QTemporaryDir>

#include <fstream>
#include <iostream>

#include "app/format.h"
#include "dataset/media/video_writer.h"
#include "ui/shell/main_window.h"

namespace danlu {
namespace {

constexpr int kSourceClips = 8;

/// Two seconds of moving stripes at 832x480.
Frames stripes(int shift) {
    Frames clip{.count = 33, .height = 480, .width = 832, .fps = 16};
    for (int frame = 0; frame < clip.count; ++frame) {
        for (int pixel = 0; pixel < clip.height * clip.width; ++pixel) {
            const int along = pixel % clip.width + pixel / clip.width + 8 * frame;
            for (const int value : {along, 30 * shift, along / 4}) clip.rgb_THWC.push_back(value % 256);
        }
    }
    return clip;
}

/// Copies, each under a caption of its own, in folders of a thousand.
void makeDataset(const fs::path& folder, const fs::path& sources, int count) {
    for (int number = 0; number < count; ++number) {
        const fs::path stem = folder / ("part" + std::to_string(number / 1000)) / ("clip" + std::to_string(number));
        fs::create_directories(stem.parent_path());
        fs::copy_file(sources / (std::to_string(number % kSourceClips) + ".mp4"), stem.string() + ".mp4");
        std::ofstream(stem.string() + ".txt")
            << QString("Take %1. ").arg(number).toStdString()
            << QString("Coloured stripes drift slowly across the frame. ").repeated(8).toStdString();
    }
}

class Measurement {
public:
    Measurement() {
        m_window.show();
        QObject::connect(&m_heartbeat, &QTimer::timeout, [this] { m_pause = std::max(m_pause, m_beat.restart()); });
        m_heartbeat.setTimerType(Qt::PreciseTimer);
        m_heartbeat.start(2);
        m_beat.start();
        idle(500);
    }

    Json run(const fs::path& folder) {
        DatasetModel& dataset = m_workspace.dataset;
        timed("first_screen", [&] { m_window.openPath(folder); }, [&] { return showsFirstScreen(); });
        timed("scan", {}, [&] {
            scrollOn();
            return dataset.isSettled();
        });
        int turns = 0;
        timed("scrolling", {}, [&] {
            scrollOn();
            return ++turns > 300;
        });
        const auto settled = [&] { return dataset.isSettled(); };
        timed("rescan", [&] { dataset.refresh(); }, settled);
        timed("search", [&] { find<QLineEdit>("item-search").setText("frame 7"); }, settled);
        find<QLineEdit>("item-search").clear();
        for (const char* name :
             {"reverse-order", "view-table", "view-charts", "view-grid", "select-all", "exclude", "undo"}) {
            timed(name, [&] { find<QAbstractButton>(name).click(); }, settled);
        }
        rusage usage{};
        ::getrusage(RUSAGE_SELF, &usage);
        m_result["peak_megabytes"] = usage.ru_maxrss / 1024;
        m_result["usable"] = dataset.usableCount();
        return m_result;
    }

private:
    template <class Widget>
    Widget& find(const char* name) {
        return *m_window.findChild<Widget*>(name);
    }

    static void idle(int milliseconds) {
        QEventLoop loop;
        QTimer::singleShot(milliseconds, Qt::PreciseTimer, &loop, &QEventLoop::quit);
        loop.exec();
    }

    /// Records how long it takes until `isDone`, and the longest that the event loop stood still meanwhile.
    void timed(const char* name, const std::function<void()>& start, const std::function<bool()>& isDone) {
        m_pause = 0;
        m_beat.restart();
        QElapsedTimer clock;
        clock.start();
        if (start) start();
        do {
            idle(16);
        } while (!isDone());
        m_result[name] = {{"ms", clock.elapsed()}, {"longest_pause_ms", std::max(m_pause, m_beat.elapsed())}};
    }

    /// Whether every tile in sight has its picture.
    bool showsFirstScreen() {
        const auto& grid = find<QListView>("items");
        DatasetModel& dataset = m_workspace.dataset;
        for (int row = 0; row < std::ssize(dataset.items()); ++row) {
            if (grid.visualRect(grid.model()->index(row, 0)).top() > grid.height()) return true;
            if (dataset.thumbnails().of(dataset.items()[row]).isNull()) return false;
        }
        return false;
    }

    /// A third of a screen for each frame of the display, and round again.
    void scrollOn() {
        QScrollBar& bar = *find<QListView>("items").verticalScrollBar();
        bar.setValue((bar.value() + bar.pageStep() / 3) % std::max(bar.maximum(), 1));
    }

    Workspace m_workspace;
    MainWindow m_window{m_workspace};
    QTimer m_heartbeat;
    QElapsedTimer m_beat;
    qint64 m_pause = 0;
    Json m_result;
};

/// Each size in a process of its own, with an empty cache, so that neither inherits the other's memory.
int compareSizes() {
    const QTemporaryDir scratch;
    const fs::path root = toPath(scratch.path());
    for (int shift = 0; shift < kSourceClips; ++shift)
        writeVideo(root / (std::to_string(shift) + ".mp4"), stripes(shift));
    for (const int count : {1000, 10'000}) {
        const fs::path home = root / std::to_string(count);
        makeDataset(home / "clips", root, count);
        ::sync();
        for (const char* variable : {"XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"})
            qputenv(variable, home.c_str());
        std::cout << count << " clips: " << std::flush;
        if (QProcess::execute(QApplication::applicationFilePath(), {toQString(home / "clips")}) != 0) return 1;
    }
    return 0;
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    if (argc < 2) return danlu::compareSizes();
    std::cout << danlu::Measurement().run(argv[1]).dump() << '\n';
    return 0;
}
