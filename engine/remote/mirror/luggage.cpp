#include "remote/mirror/luggage.h"

#include <algorithm>
#include <csignal>
#include <map>

#include "base/error.h"
#include "job/job_file.h"
#include "job/safekeeping.h"
#include "protocol/results.h"
#include "remote/child.h"
#include "remote/job_record.h"
#include "remote/mirror/vetting.h"
#include "remote/wire/client.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

/// Another edition has other weights, on which a checkpoint could not go on.
std::string editionOfJob(const JobFolder& folder, const std::string& chosen, bool hasBegun) {
    const fs::path file = LinkFiles(folder).edition();
    if (const Json stored = readRecord(file); hasBegun && stored.contains("edition")) return stored.at("edition");
    writeFileAtomically(file, toLine({{"version", 1}, {"edition", chosen}}));
    return chosen;
}

/// Walks a setting's value as it is here and as it is sent, side by side.
void pairPlaces(const Json& here, const Json& sent, const fs::path& sentFrom,
                std::map<std::string, std::string>& places) {
    if (here.is_string() && sent.is_string()) {
        const fs::path name = fs::path(sent.get<std::string>()).lexically_relative(sentFrom);
        if (name.native().starts_with("inputs/")) places[name] = here;
    } else if (here.is_array() && sent.is_array() && here.size() == sent.size()) {
        for (std::size_t index = 0; index < here.size(); ++index)
            pairPlaces(here[index].value("path", Json()), sent[index].value("path", Json()), sentFrom, places);
    }
}

}  // namespace

PortableJob JobLister::operator()(bool goesOnThere, const std::stop_token& stop) const {
    JobFile job = JobFile::read(folder.jobFile());
    // The folder may have been moved since job.toml named it.
    job.set("output", folder.root().string());
    pinBaseModel(job);
    const fs::path file = LinkFiles(folder).root() / "listed.toml";
    if (goesOnThere) {
        job.set("output", (LinkFiles(folder).root() / "no-checkpoints").string());
        job.erase("train.initial_lora");
    }
    replaceQuickly(file, job.toToml());
    Program pack{{engine, "pack", file, "--list", "--json"}};
    const std::string wanted =
        editionOfJob(folder, edition, goesOnThere || !visibleFilesIn(folder.checkpoints()).empty());
    if (!wanted.empty()) pack.words.push_back("--edition=" + wanted);
    Child child(pack);
    const std::stop_callback onStop(stop, [&child] { child.signal(SIGKILL); });
    Json answer;
    const Child::Ending ending = child.finish([&](const std::string& line) {
        if (Json object = Json::parse(line, nullptr, false); object.is_object()) answer = std::move(object);
    });
    if (stop.stop_requested()) throw Interrupted();
    if (answer.is_null()) throw Error("engine_silent", {{"detail", ending.complaint}});
    if (answer.contains("error")) throw Error(answer.at("error").get<Message>());
    return answer.get<PortableJob>();
}

bool isAheadOf(const JobFolder& folder, const Look& look) {
    for (const auto& entry : checkpointsIn(folder)) {
        if (sizeOf(entry.second.state()) <= 0) continue;
        return std::ranges::none_of(look.checkpoints, [&](const SavedCheckpoint& saved) {
            return saved.hasState && saved.step >= entry.first;
        });
    }
    return false;
}

std::vector<PortableFile> progressOf(const JobFolder& folder) {
    std::vector<PortableFile> files;
    const auto add = [&](const fs::path& file) {
        if (sizeOf(file) >= 0) files.push_back({file, file.lexically_relative(folder.root()), sizeOf(file)});
    };
    const bool needsAllStates = JobFile::read(folder.jobFile()).values().value("export.from", "last") != "last";
    bool hasState = false;
    for (const auto& [step, checkpoint] : checkpointsIn(folder)) {
        const std::size_t before = files.size();
        if (needsAllStates || !hasState) add(checkpoint.state());
        hasState = hasState || files.size() > before;
        for (const fs::path& adapter : checkpoint.adapters()) add(adapter);
        if (files.size() == before) continue;
        add(checkpoint.peftConfig());
        add(checkpoint.record());
    }
    for (const std::string& name : sideFileNames()) {
        const fs::path path = folder.root() / name;
        if (path != folder.jobFile()) add(path);
        for (const fs::path& inner : visibleFilesIn(path)) add(path / inner);
    }
    return files;
}

void noteSentSettings(MirrorState& state, const JobFolder& folder, const PortableJob& job) {
    const fs::path file = fs::absolute(LinkFiles(folder).root() / "sent.toml").lexically_normal();
    replaceQuickly(file, job.jobFile);
    state.settingsThere = JobFile::readAsWritten(file).values();
    const Json here = JobFile::read(folder.jobFile()).values();
    state.places.clear();
    for (const auto& [key, value] : state.settingsThere.items()) {
        if (namesPlaces(key)) pairPlaces(here.value(key, Json()), value, file.parent_path(), state.places);
    }
}

}  // namespace danlu::remote
