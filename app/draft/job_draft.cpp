#include "app/draft/job_draft.h"

#include <algorithm>
#include <cmath>

#include "app/jobs/plan_view.h"
#include "app/media.h"
#include "base/installation.h"
#include "job/course/first_part.h"

namespace danlu {
namespace {

bool areAllPictures(const DatasetModel& dataset) {
    const auto isPicture = [](const DatasetItem& item) { return item.picture && item.picture->isStill(); };
    return std::ranges::any_of(dataset.items(), isPicture) &&
           std::ranges::none_of(dataset.items(), &DatasetItem::hasDuration);
}

}  // namespace

JobDraft::JobDraft(EngineHost& host, ModelLibrary& library, Machines& machines, fs::path jobsFolder)
    : m_host(host),
      m_library(library),
      m_machines(machines),
      m_form(std::move(jobsFolder)),
      m_model(host),
      m_plan(host),
      m_otherPlans(host),
      m_survey(host, library, m_form),
      m_shipment(host),
      m_import(host, m_form),
      m_dataset(host) {
    connect(&m_form, &JobForm::changed, this, &JobDraft::replan);
    connect(&m_form, &JobForm::modelChosen, this, [this] { m_model.inspect(m_form.job()); });
    connect(&m_form, &JobForm::dataChosen, this, [this] { m_dataset.open(m_form.path("data.path")); });
    connect(&m_model, &ModelInspection::changed, this, &JobDraft::adoptModelsMedium);
    connect(&library, &ModelLibrary::releasesChanged, this, &JobDraft::adoptModelsMedium);
    connect(&library, &ModelLibrary::downloaded, this, &JobDraft::recheckModel);
    connect(&library, &ModelLibrary::changed, this, &JobDraft::followWait);
    connect(&library, &ModelLibrary::progressed, this, &JobDraft::followWait);
    connect(&m_model, &ModelInspection::changed, this, &JobDraft::followWait);
    connect(&m_plan, &LivePlan::changed, this, &JobDraft::followWait);
    connect(&m_form, &JobForm::cleared, this, [this] { m_showsAll = false; });
    connect(&m_dataset, &DatasetModel::edited, &m_otherPlans, &PlanSeries::forget);
    connect(&m_dataset, &DatasetModel::edited, &m_shipment, &Shipment::forget);
    connect(&m_dataset, &DatasetModel::edited, this, &JobDraft::replan);
    connect(&m_dataset, &DatasetModel::chosen, &m_form, &JobForm::applyToDataset);
    connect(&m_shipment, &Shipment::changed, this, &JobDraft::followWait);
    connect(&machines, &Machines::changed, this, &JobDraft::followMachines);
    connect(&machines, &Machines::hardwareChanged, this, [this](const QString& id) {
        if (id != m_form.machine()) return;
        adoptMachine();
        replan();
    });
    replan();
}

void JobDraft::adoptModelsMedium() {
    // The catalogue knows the medium of a release that has not been downloaded.
    const ReleaseInfo* release = m_library.findRelease(m_form.path("model.path"));
    if (const auto medium = release != nullptr && release->medium ? release->medium : m_model.medium())
        m_form.adopt(*medium);
}

void JobDraft::recheckModel() {
    if (m_model.passed()) return;
    m_model.inspect(m_form.job());
    replan();
}

void JobDraft::adoptDataset(const DatasetModel& dataset) {
    Medium medium = areAllPictures(dataset) ? Medium::Image : dataset.medium();
    // A video model learns from pictures too, so one that is chosen stays.
    if (medium == Medium::Image && m_form.medium() == Medium::Video && m_form.fixes("model.path"))
        medium = Medium::Video;
    if (m_form.medium() != medium) m_form.chooseGoal(usualGoal(medium));
    m_form.chooseData(dataset.path());
    m_dataset.adoptChoicesOf(dataset);
}

bool JobDraft::hasOnlyPictures() const {
    return areAllPictures(m_dataset);
}

void JobDraft::watch(const QObject* receiver, const std::function<void()>& refresh) const {
    // Every change of the form reaches the plan, which then signals too.
    connect(&m_plan, &LivePlan::changed, receiver, refresh);
    connect(&m_otherPlans, &PlanSeries::answered, receiver, refresh);
    connect(&m_model, &ModelInspection::changed, receiver, refresh);
    // That covers the releases, and also the choice of a download and of its disk.
    connect(&m_library, &ModelLibrary::changed, receiver, refresh);
    connect(&m_shipment, &Shipment::changed, receiver, refresh);
    connect(&m_machines, &Machines::changed, receiver, refresh);
}

SettingValue JobDraft::resolved(const std::string& key) const {
    if (m_form.fixes(key)) return SettingValue::among(m_form.job().values(), key);
    const std::optional<PlanReport>& plan = m_plan.report();
    if (!plan) return m_model.defaultOf(key);
    if (std::ranges::count(plannedKeys(), key) > 0) return choiceOf(plan->chosen, key);
    return plan->job ? SettingValue::among(*plan->job, key) : SettingValue(key);
}

SettingValue JobDraft::used(const std::string& key) const {
    const std::optional<PlanReport>& plan = m_plan.report();
    // Each bucket has a width and a height of its own.
    if (!plan || !plan->forecast || key == "data.width" || key == "data.height") return resolved(key);
    if (const double epochs = plan->forecast->epochs; key == "train.epochs" && epochs > 0)
        return SettingValue(key, epochs < 10 ? std::round(10 * epochs) / 10 : std::round(epochs));
    return plan->forecast->used.contains(key) ? SettingValue::among(plan->forecast->used, key) : resolved(key);
}

bool JobDraft::concerns(const Setting& setting) const {
    const std::string& key = setting.key;
    if (!m_form.entered(key).isEmpty() || m_form.refusal(key)) return true;
    if (!setting.appliesTo(m_form.medium())) return false;
    const std::optional<ModelReport>& report = m_model.report();
    if (setting.namesComponent()) {
        const std::string part = key.substr(kComponentPrefix.size());
        return report && (report->components.contains(part) || report->tokenizers.contains(part) || m_model.needs(key));
    }
    const bool isLora = resolved("train.method") != SettingValue("train.method", "full");
    if (key.starts_with("train.lora_") || key == "train.initial_lora" || key == "export.form") return isLora;
    if (key == "train.lokr_factor") return resolved("train.method") == "lokr";
    if (key == "preview.turbo") return isLora && !turboTwin().empty();
    if (key == "train.helper_lora") return turboTwin().empty();
    if (key == "model.variant" || key == "model.expert_names") return !variants().empty();
    if (key.starts_with("train.preservation")) return isLora;
    if (key == "parallel.sequence") return m_form.medium() != Medium::Voice && m_form.medium() != Medium::Text;
    // Only a model that has a default for one of these takes it.
    const auto rare = {"train.mask_ratios", "preview.low_noise_guidance", "train.guidance_loss", "train.sound_weight"};
    return std::ranges::count(rare, key) == 0 || !resolved(key).isEmpty();
}

std::vector<std::string> JobDraft::variants() const {
    if (const ReleaseInfo* named = release()) return named->variants;
    const std::optional<ModelReport>& report = m_model.report();
    return report && report->variants.size() > 1 ? report->variants : std::vector<std::string>();
}

std::string JobDraft::chosenVariant() const {
    if (m_form.fixes("model.variant")) return m_form.job().at("model.variant");
    if (const ReleaseInfo* named = release()) return named->variant;
    const bool isOpen = !m_model.report() || (m_model.error() && m_model.error()->code == "model_variant_needed");
    return isOpen ? "" : m_model.report().value().variant;
}

std::string JobDraft::turboTwin() const {
    if (const ReleaseInfo* named = release()) return named->turboTwin;
    const std::optional<ModelReport>& report = m_model.report();
    for (const ReleaseInfo& each : m_library.listing().releases) {
        if (report && each.family == report->family && each.variant == report->variant) return each.turboTwin;
    }
    return {};
}

std::vector<std::string> JobDraft::missingDownloads() const {
    std::vector<std::string> names;
    if (machine() != nullptr) return names;
    for (const std::string key : {"model.path", "preview.turbo"}) {
        const ReleaseInfo* named = m_library.findRelease(m_form.path(key));
        if (named != nullptr && !named->downloaded && (key != "model.path" || !m_model.passed()))
            names.push_back(named->name);
    }
    return names;
}

std::vector<std::string> JobDraft::choicesOf(const Setting& setting) const {
    if (setting.kind != SettingKind::ModelChoice) return setting.choices;
    std::vector<TrainablePart> parts;
    // The catalogue knows the parts of a release that has not been downloaded.
    if (const ReleaseInfo* release = m_library.findRelease(m_form.path("model.path"))) parts = release->trainableParts;
    if (const std::optional<ModelReport>& report = m_model.report()) parts = report->trainableParts;
    std::vector<std::string> names;
    std::ranges::transform(parts, std::back_inserter(names), &TrainablePart::name);
    if (!parts.empty() && !parts.front().next.empty()) names.emplace_back(kBothParts);
    return names;
}

std::vector<std::string> JobDraft::modelKeysToShow() const {
    Json mentioned = m_form.job().values();
    if (const std::optional<ModelReport>& report = m_model.report()) {
        for (const auto& need : report->needs) mentioned[std::string(kComponentPrefix) + need.first] = nullptr;
    }
    std::vector<std::string> keys;
    for (const Setting& setting : settingsWith(mentioned)) {
        const std::string& key = setting.key;
        if (key.starts_with("model.") && key != "model.path" && (m_model.needs(key) || m_form.fixes(key)))
            keys.push_back(key);
    }
    return keys;
}

std::optional<JobDraft::Estimate> JobDraft::estimate() const {
    const std::optional<PlanReport>& plan = m_plan.report();
    if (!plan || !plan->forecast) return std::nullopt;
    const auto total = static_cast<int>(plan->steps.value_or(plan->forecast->steps));
    if (total == 0) return std::nullopt;
    const int steps = std::max(0, total - stepsBehind());
    return Estimate{steps, plan->forecast->time.total() * steps / total};
}

bool JobDraft::canPlan() const {
    const fs::path model = m_form.path("model.path");
    return m_model.passed() || m_plan.report() || (!model.empty() && model.is_relative() && model != kStarter);
}

bool JobDraft::canStart() const {
    const bool hasModel = m_model.passed() || (release() != nullptr && !release()->downloaded);
    if (machine() != nullptr && (m_shipment.isWaiting() || m_shipment.error())) return false;
    return m_form.refusals().empty() && m_plan.fits() && !m_form.isWhatIf() && hasModel && m_form.fixes("data.path") &&
           totalSeconds() && !wouldStartTooLate() && !m_library.lacksRoomFor(missingDownloads());
}

}  // namespace danlu
