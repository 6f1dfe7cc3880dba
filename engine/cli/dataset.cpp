#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "base/error.h"
#include "base/installation.h"
#include "cli/commands.h"
#include "cli/dataset_edits.h"
#include "dataset/buckets/groups.h"
#include "dataset/cache_folders.h"
#include "dataset/item_name.h"
#include "dataset/report.h"
#include "dataset/types/dataset_type.h"
#include "models/catalogue.h"
#include "protocol/model_report.h"

namespace danlu::cli {
namespace {

JobFile jobOf(const DatasetArguments& arguments) {
    JobFile job;
    if (!arguments.model.empty()) job.set("model.path", arguments.model);
    for (const std::string& assignment : arguments.assignments) job.assign(assignment);
    return job;
}

std::unique_ptr<Model> modelOf(const JobFile& job) {
    return job.has("model.path") ? openOrOutlineModel(ModelSource::from(job)) : nullptr;
}

/// The picture's own size, and each at which it trains.
std::string sizesOfStill(const DatasetItem& item) {
    std::string sizes = fmt::format("  {}x{}", item.picture.value().width, item.picture.value().height);
    if (!item.usable) return sizes;
    for (const char* separator = " -> "; const Window& window : item.usage.windows)
        sizes += fmt::format("{}{}x{}", std::exchange(separator, ", "), window.bucket.width, window.bucket.height);
    return sizes;
}

void printItem(Console& console, const DatasetItem& item, Medium medium) {
    const Usage& usage = item.usage;
    std::string line = fmt::format("{} {}", item.usable ? ' ' : '!', labelOf(item));
    const bool isForImages = medium == Medium::Image && item.picture;
    if (const auto& picture = item.picture)
        line +=
            isForImages ? sizesOfStill(item) : "  " + nameOf(Bucket{picture->frames, picture->height, picture->width});
    if (const auto& sound = item.sound; item.isRecording())
        line += fmt::format("  {:.1f} s  {} Hz  {}", sound->seconds, sound->sampleRate, item.speaker);
    if (item.usable && item.picture && !isForImages) line += " -> " + nameOf(usage.windows.front().bucket);
    if (item.usable && usage.windows.size() > 1 && !isForImages) {
        line += " " + console.text(Message{"cli.dataset.windows", {{"count", usage.windows.size()}}});
    }
    if (item.usable && !usage.trainsSound.value_or(true))
        line += " " + console.text(Message{"cli.dataset.picture_only"});
    if (item.usable && item.marks.heldOut) line += " " + console.text(Message{"cli.dataset.held_out"});
    if (item.draft) line += " " + console.text(Message{"cli.dataset.draft"});
    console.line(line + "  " + item.trainedCaption());
    for (const Message& problem : item.problems) console.line("    " + console.text(problem));
}

void printTable(Console& console, const SummaryTable& table) {
    console.say(table.heading);
    for (const std::vector<std::string>& cells : table.rows) {
        std::string line;
        for (std::size_t column = 0; column < table.widths.size(); ++column)
            line += fmt::format("{:>{}}  ", cells.at(column), table.widths[column]);
        console.line(line + cells.back());
    }
}

void printSummary(Console& console, const Dataset& dataset, const Target& target) {
    const DatasetSummary summary = DatasetSummary::of(dataset);
    console.line("");
    const DataSource* source = dataset.medium() == target.medium ? &target.source : nullptr;
    if (const auto table = dataset.type->reporter->tabulate(summary, source)) printTable(console, *table);
    if (const std::optional<Message> sound = summary.describeSound()) console.say(*sound);
    if (!summary.problems.empty()) console.say(Message{"cli.dataset.problems"});
    for (const auto& [kind, count] : summary.problems) {
        console.line(fmt::format("{:>8}  {}", count, console.text(labelOf(kind))));
    }
    if (summary.drafts > 0) console.say(Message{"cli.dataset.drafts", {{"count", summary.drafts}}});
    console.say(Message{"cli.dataset", {{"usable", summary.usable}, {"count", dataset.items.size()}}});
}

}  // namespace

int dataset(Console& console, const DatasetArguments& arguments) {
    const std::string& path = arguments.path;
    const fs::path source = path == kStarter && !fs::exists(path) ? starterDatasetFolder() : fs::path(path);
    const JobFile job = jobOf(arguments);
    const std::unique_ptr<Model> model = modelOf(job);
    Dataset found = scanAndEdit(console, source, Reading::of(readSources(job).front()), arguments);
    const Target target = model
                              ? Target::from(job, model->defaults(false), {model->medium(), model->geometry()}, &found)
                              : Target::from(job, {}, {found.medium()}, &found);
    applyTarget(found, target,
                [&](const std::string& caption) { return model ? model->measureCaption(caption) : std::nullopt; });

    Json report = datasetReport(found);
    report["target"] = {{"width", target.source.width},
                        {"height", target.source.height},
                        {"frames", target.source.frames},
                        {"fps", target.source.fps}};
    report["groups"] = groupsOf(found, target);
    for (const DatasetItem& item : found.items) printItem(console, item, target.medium);
    for (const Message& note : found.notes) console.say(note);
    if (found.items.empty()) {
        console.fail(Message{"dataset_holds_nothing", {{"path", source.string()}}}, report);
        return kBadInput;
    }
    printSummary(console, found, target);
    if (!model && !found.type->fitter->defaultsWithoutModel().empty()) console.say(Message{"cli.dataset.no_model"});
    console.object(report);
    return kDone;
}

int countTokens(const DatasetArguments& arguments) {
    const std::unique_ptr<Model> model = openOrOutlineModel(ModelSource::from(jobOf(arguments)));
    const std::optional<CaptionLength> probe = model->measureCaption("");
    const auto answer = [](const Json& json) { std::cout << toLine(json) << '\n' << std::flush; };
    answer(TokenizerReport{{model->medium(), model->geometry()},
                           model->defaults(false),
                           probe ? std::optional(probe->limit) : std::nullopt});
    for (std::string line; probe && std::getline(std::cin, line);) {
        const Json captions = Json::parse(line, nullptr, false);
        if (!captions.is_array() || !std::ranges::all_of(captions, &Json::is_string)) {
            throw InputError("captions_expected");
        }
        TokenCounts counts;
        for (const Json& caption : captions) counts.tokens.push_back(model->measureCaption(caption)->tokens);
        answer(counts);
    }
    return kDone;
}

int cache(Console& console, bool clear) {
    const std::int64_t before = cacheBytes();
    if (clear) clearCache();
    const std::int64_t bytes = clear ? cacheBytes() : before;
    const Json report{{"path", encodedFolder().string()},
                      {"bytes", bytes},
                      {"freed_bytes", std::max<std::int64_t>(before - bytes, 0)}};
    console.say(clear ? Message{"cli.cache.cleared", report} : Message{"cli.cache", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
