#pragma once

#include <QWidget>
#include <memory>
#include <optional>
#include <stdexcept>

#include "app/jobs/job_files.h"
#include "job/job_folder.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "ui/shell/main_window.h"

namespace danlu::test {

/// Far more than any wait needs, so that a busy machine fails no test.
inline constexpr int kPatience = 240'000;

/// Writes a job folder as an engine would, and holds its lock until die().
class WrittenJob {
public:
    WrittenJob(const fs::path& root, int totalSteps);

    void start(int fromStep);
    void step(int step, const Json& loss);
    /// A clip of one grey `level`.
    void preview(int step, int promptIndex, std::uint8_t level);
    /// Takes the line as it is in the file, so that the window's reading of it is tested too.
    void write(const std::string& event, Json fields);
    void die() { m_lock.reset(); }

    [[nodiscard]] const JobFolder& folder() const { return m_folder; }

private:
    JobFolder m_folder;
    int m_totalSteps;
    std::optional<JobLock> m_lock;
};

/// Puts a shell script in the place of danlu-cli, for answers that the real one cannot be made to give on cue.
class ScriptedEngine {
public:
    explicit ScriptedEngine(const std::string& script);

    /// A file beside the script, which finds it as "$here/name".
    [[nodiscard]] fs::path file(const char* name) const { return m_folder / name; }

private:
    Scratch m_folder;
    ScopedVariable m_variable;
};

/// The window with a history and preferences of its own, driven as a user would.
class Session {
public:
    /// Without an opener, the window finds no sound device.
    explicit Session(SoundDevice::Opener openSound = [](const Sound&) { return nullptr; });

    void close();
    /// Closes the window and opens it again, as after a restart.
    void reopen();
    MainWindow& window() { return *m_window; }
    Workspace& workspace() { return *m_workspace; }

    /// The visible widget of that name, or null.
    [[nodiscard]] QWidget* visible(const char* name) const;
    /// Throws unless there is such a widget.
    template <class Widget = QWidget>
    [[nodiscard]] Widget& find(const char* name) const {
        auto* widget = dynamic_cast<Widget*>(visible(name));
        if (widget == nullptr) throw std::runtime_error(std::string("The window shows no ") + name);
        return *widget;
    }
    /// What a label or banner says; empty if it is hidden.
    [[nodiscard]] QString text(const char* name) const;
    /// What a text preview shows.
    [[nodiscard]] QString reply(const char* name) const;
    [[nodiscard]] bool offers(const char* name) const;

    /// Waits for `reached`, but no longer once the job has failed. Returns why it was not reached, or nothing.
    [[nodiscard]] QString failureBefore(const std::function<bool()>& reached) const;
    /// Waits until the button can be clicked.
    void click(const char* name) const;
    /// Picks an entry from a button's menu.
    void choose(const char* menu, const QString& entry) const;
    /// Answers the dialog that the next click opens.
    static void willPick(const fs::path& folder);
    static void willSaveAs(const fs::path& file);
    static void willType(const QString& text);
    void clickRow(const char* view, int row) const;
    void type(const char* name, const QString& text) const;
    void drop(const fs::path& path);

private:
    SoundDevice::Opener m_openSound;
    Scratch m_home;
    ScopedVariable m_data;
    ScopedVariable m_config;
    /// So that no test asks the desktop's systemd for a scope.
    ScopedVariable m_runtime;
    std::unique_ptr<Workspace> m_workspace;
    std::unique_ptr<MainWindow> m_window;
};

}  // namespace danlu::test
