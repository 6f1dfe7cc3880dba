#include "ui/wizard/settings/time_chooser.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QComboBox>
#include <QDateTime>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/course/time_limit.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/option_card.h"

namespace danlu {
namespace {

/// Empty if the user has given the length in another way.
QString chosenQuality(const JobForm& form) {
    QString quality = form.entered("train.quality");
    if (form.fixes("train.steps") || form.fixes("train.epochs")) return {};
    if (!quality.isEmpty()) return quality;
    return form.fixes("train.hours") ? QString() : "balanced";
}

/// Of all the draft's jobs.
std::optional<double> secondsAt(JobDraft& draft, const std::string& quality) {
    const std::optional<PlanReport>& plan = draft.plan().report();
    if (!plan || !plan->forecast) return std::nullopt;
    const auto found = std::ranges::find(plan->forecast->qualities, quality, &QualityForecast::quality);
    if (found == plan->forecast->qualities.end()) return std::nullopt;
    const std::vector<JobDraft::Member> members = draft.members();
    const double first = members.front().secondsWithoutDeadline;
    double all = 0;
    for (const JobDraft::Member& member : members) all += member.seconds ? member.secondsWithoutDeadline : first;
    const double shareLeft = 1 - (draft.stepsBehind() / std::max(1.0, static_cast<double>(found->steps)));
    return found->seconds * std::max(0.0, shareLeft) * (first > 0 ? all / first : 1);
}

QWidget* qualityCard(JobDraft& draft, QButtonGroup* choices, const std::string& quality) {
    const QString value = QString::fromStdString(quality);
    QRadioButton* choice = option("quality-" + value, formatChoice("train.quality", quality));
    choice->setFont(fontFor(TextRole::Strong));
    choices->addButton(choice);
    QLabel* time = elidedLabel({});
    time->setObjectName("time-" + value);
    QLabel* end = elidedLabel({}, TextRole::Caption);
    QObject::connect(choice, &QRadioButton::clicked, choice,
                     [&draft, value] { draft.form().enter("train.quality", value); });
    const auto follow = [&draft, choices, choice, time, end, quality, value] {
        // An exclusive group never lets its last tick go.
        choices->setExclusive(false);
        choice->setChecked(chosenQuality(draft.form()) == value);
        choices->setExclusive(true);
        const std::optional<double> seconds = secondsAt(draft, quality);
        time->setText(seconds ? formatDuration(*seconds) : "–");
        end->setText(seconds ? Tr::tr("ends %1").arg(formatTimeIn(draft.waitSeconds() + *seconds)) : " ");
    };
    draft.watch(choice, follow);
    follow();
    QBoxLayout* details = column({time, end}, 0);
    QWidget* whole = optionCard(choice, details);
    whole->layout()->setContentsMargins(space::kMedium, space::kSmall, space::kTiny, space::kSmall);
    whole->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return whole;
}

/// Offers each whole hour of the next two days, and starts at the next morning.
QComboBox* hourBox(std::optional<double> deadline) {
    constexpr int kMorning = 8;
    // Who sets up a job at half past seven does not mean this morning.
    constexpr int kLeastHours = 2;
    auto* box = new QComboBox;
    box->setObjectName("finish-hour");
    box->setAccessibleName(Tr::tr("Done by"));
    const QDateTime now = QDateTime::currentDateTime();
    const auto add = [&](qint64 time) {
        // A little more, so that the minute that is shown is not the one before.
        box->addItem(formatTimeIn(static_cast<double>(time - now.toSecsSinceEpoch() + 20)), time);
    };
    int morning = -1;
    for (int hours = 1; hours <= 48; ++hours) {
        const QDateTime time = QDateTime(now.date(), QTime(now.time().hour(), 0)).addSecs(3600LL * hours);
        if (morning < 0 && hours > kLeastHours && time.time().hour() == kMorning) morning = box->count();
        add(time.toSecsSinceEpoch());
    }
    const auto chosen = static_cast<qint64>(deadline.value_or(0));
    if (deadline && box->findData(chosen) < 0) add(chosen);
    box->setCurrentIndex(deadline ? box->findData(chosen) : morning);
    return box;
}

QString describeShortening(const std::vector<JobDraft::Member>& members) {
    const JobDraft::Member& first = members.front();
    const double share = first.seconds.value_or(0) / std::max(first.secondsWithoutDeadline, 1e-3);
    if (share >= 1) return Tr::tr("There is time for all of it.");
    return Tr::tr("Each job is shortened to %1%.").arg(static_cast<int>(100 * share));
}

QLayout* deadlineRow(JobDraft& draft) {
    auto* tick = new QCheckBox(Tr::tr("Done by"));
    tick->setObjectName("finish-by");
    QComboBox* hour = hourBox(draft.form().deadline());
    QLabel* effect = elidedLabel({}, TextRole::Caption);
    effect->setObjectName("finish-effect");
    const auto choose = [&draft, hour](bool isOn) {
        const std::string text = isOn ? deadlineText(hour->currentData().toDouble()) : "";
        draft.form().enter("train.finish_by", QString::fromStdString(text));
    };
    QObject::connect(tick, &QCheckBox::clicked, tick, choose);
    QObject::connect(hour, &QComboBox::currentIndexChanged, tick, [choose] { choose(true); });
    const auto follow = [&draft, tick, effect] {
        const std::optional<PlanReport>& plan = draft.plan().report();
        tick->setChecked(draft.form().fixes("train.finish_by"));
        if (!tick->isChecked() || !plan || !plan->forecast || draft.plan().isWaiting()) {
            effect->setText(Tr::tr("Trains less, if that is what it takes."));
        } else if (draft.wouldStartTooLate()) {
            effect->setText(Tr::tr("It could not start by then."));
        } else if (!draft.form().sweep().empty()) {
            effect->setText(describeShortening(draft.members()));
        } else if (plan->forecast->heldToTime) {
            effect->setText(Tr::tr("Shortened to %1 steps.").arg(plan->forecast->steps));
        } else {
            effect->setText(Tr::tr("There is time for all of it."));
        }
    };
    draft.watch(tick, follow);
    follow();
    return row({tick, hour, grow(effect)}, space::kMedium);
}

}  // namespace

QWidget* timeChooser(JobDraft& draft) {
    auto* whole = new QWidget;
    auto* choices = new QButtonGroup(whole);
    QBoxLayout* cards = row({});
    for (const std::string& quality : findSetting("train.quality").choices)
        cards->addWidget(qualityCard(draft, choices, quality), 1);
    whole->setLayout(column({cards, deadlineRow(draft)}));
    return whole;
}

}  // namespace danlu
