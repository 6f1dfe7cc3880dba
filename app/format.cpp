#include "app/format.h"

#include <QDateTime>
#include <QDir>
#include <QRegularExpression>
#include <algorithm>
#include <cmath>

#include "app/preferences/language.h"
#include "base/installation.h"
#include "job/job_folder.h"

namespace danlu {

QString toQString(const fs::path& path) {
    return QString::fromStdString(path.string());
}

fs::path toPath(const QString& text) {
    return text.toStdString();
}

QString formatPath(const fs::path& path) {
    const QString text = toQString(path);
    const QString home = QDir::homePath();
    return text.startsWith(home + '/') ? '~' + text.mid(home.size()) : text;
}

QString formatSource(const fs::path& path) {
    if (path == kStarter) return Tr::tr("Starter");
    const fs::path whole = path.has_filename() ? path : path.parent_path();
    // The hub's cache names a model's folder by the hash of its revision.
    static const QRegularExpression snapshot("/models--[^/]+?--([^/]+)/snapshots/[^/]+(/model[^/]*)?$");
    if (const auto match = snapshot.match(toQString(whole)); match.hasMatch()) return match.captured(1);
    for (const fs::path& above : {whole, whole.parent_path()}) {
        const JobFolder job(above.parent_path());
        if (above == job.exported() || (above == job.results() && above != whole))
            return Tr::tr("Result of %1").arg(toQString(job.root().filename()));
    }
    return toQString(whole.filename());
}

QString formatSize(std::int64_t bytes) {
    return QString::fromStdString(formatBytes(bytes));
}

QString formatDuration(double seconds) {
    if (seconds < 9.95) return Tr::tr("%1 s").arg(std::max(seconds, 0.0), 0, 'g', 2);
    const std::int64_t whole = std::llround(seconds);
    if (whole < 60) return Tr::tr("%1 s").arg(whole);
    if (whole < 600 && whole % 60 != 0) return Tr::tr("%1 min %2 s").arg(whole / 60).arg(whole % 60);
    if (whole < 3600) return Tr::tr("%1 min").arg(whole / 60);
    if (whole >= 72 * 3600) return Tr::tr("%1 days").arg(std::llround(seconds / (24 * 3600)));
    return Tr::tr("%1 h %2 min").arg(whole / 3600).arg(whole % 3600 / 60);
}

QString formatTimeIn(double seconds) {
    const QDateTime now = QDateTime::currentDateTime();
    const QDateTime then = now.addSecs(std::llround(seconds));
    QString clock = then.toString("HH:mm");
    if (now.daysTo(then) == 0) return clock;
    return now.daysTo(then) == 1 ? Tr::tr("tomorrow %1").arg(clock) : QLocale().toString(then, Tr::tr("d MMM, HH:mm"));
}

QString formatRate(double rate) {
    if (rate <= 0 || rate >= 0.01) return QString::number(rate, 'g', 3);
    static const QRegularExpression padding(R"(\.?0*e-0*)");
    return QString::number(rate, 'e', 2).replace(padding, "e-");
}

QString formatClipSize(const QString& width, const QString& height, const QString& frames) {
    // Sizes that follow from the dataset are not known until it has been planned.
    if (width.isEmpty() || height.isEmpty()) return QString::fromUtf8("…");
    const QString size = width + " × " + height;
    return frames == "1" ? Tr::tr("%1 · image").arg(size) : Tr::tr("%1 · %2 frames").arg(size, frames);
}

QString formatStep(int step) {
    return step == 0 ? Tr::tr("Before training") : Tr::tr("Step %1").arg(step);
}

QString formatSteps(const std::vector<int>& steps) {
    QStringList numbers;
    for (const int step : steps) numbers << QString::number(step);
    return numbers.join(Tr::tr(", "));
}

QString formatValue(const Json& value) {
    if (value.is_null()) return {};
    if (value.is_string()) return QString::fromStdString(value.get<std::string>());
    if (value.is_number_float()) return QString::number(value.get<double>(), 'g', 12);
    return QString::fromStdString(toLine(value));
}

QString formatChoice(const std::string& key, const Json& choice) {
    if (choice.is_structured()) {
        QStringList parts;
        for (const auto& [name, value] : choice.items()) {
            parts << (choice.is_array() ? formatChoice(key, value)
                                        : formatChoice(key, name) + " × " + formatValue(value));
        }
        return parts.isEmpty() ? Tr::tr("None") : parts.join(Tr::tr(", "));
    }
    const QString name = formatValue(choice);
    // A family words its own choices.
    if (const Message own{"choice." + key + "." + name.toStdString()}; own.category() == MessageCategory::Label)
        return say(own);
    if (name == "full") return key == "train.method" ? Tr::tr("Full finetuning") : Tr::tr("Full");
    const QHash<QString, QString> names{
        {"auto", Tr::tr("Automatic")},
        {"style", Tr::tr("A style")},
        {"subject", Tr::tr("A subject")},
        {"motion", Tr::tr("A motion")},
        {"voice", Tr::tr("A voice")},
        {"text", Tr::tr("A way of writing")},
        {"last", Tr::tr("The last")},
        {"best", Tr::tr("The best")},
        {"average", Tr::tr("Average of the best")},
        {"adapter", Tr::tr("PEFT adapter")},
        {"merged", Tr::tr("Merged model")},
        {"size", Tr::tr("Size")},
        {"length", Tr::tr("Length")},
        {"repeats", Tr::tr("Repeats")},
        {"lora", "LoRA"},
        {"adamw", "AdamW"},
        {"adamw8bit", Tr::tr("8-bit AdamW")},
        {"uniform", Tr::tr("Uniform")},
        {"logit_normal", Tr::tr("Logit-normal")},
        {"nccl", "NCCL"},
        {"direct", Tr::tr("Direct copies")},
        {"none", Tr::tr("None")},
        {"selective", Tr::tr("Selective")},
        {"constant", Tr::tr("Constant")},
        {"linear", Tr::tr("Linear")},
        {"cosine", Tr::tr("Cosine")},
        {"same", Tr::tr("Unchanged")},
        {"optimizer", Tr::tr("Optimizer")},
        {"weights", Tr::tr("Weights")},
        {"activations", Tr::tr("Activations")},
    };
    return names.value(name, name);
}

}  // namespace danlu
