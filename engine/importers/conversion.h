#pragma once

#include <initializer_list>
#include <map>
#include <optional>

#include "importers/import.h"

namespace danlu::setup {

/// Small enough that products of counts cannot overflow.
inline constexpr int kLargestCount = 1'000'000'000;

/// Also from text, which is all that a command line has.
std::optional<double> numberIn(const Json& value);
/// `names` gives the new name for some of the table's keys.
Json withKeysRenamed(const Json& table, const Json& names);
bool isPresent(const fs::path& path);

/// Moves another trainer's options into a job. Each is taken once, and whatever nobody takes is reported, so none can
/// be lost in silence.
class Conversion {
public:
    using Names = std::initializer_list<std::string_view>;

    Conversion(const ImportRequest& request, std::string format);

    void offer(const std::string& name, Json value) { m_options[name] = std::move(value); }
    /// Offers each entry of the table; those of inner tables get dotted names, unless the table is one of `whole`.
    void offerAll(const Json& table, Names whole = {}, const std::string& prefix = {});
    /// Offers the tables that this option lists, and gives the prefix of each one's options: "datasets[0].".
    std::vector<std::string> offerEach(const std::string& name);
    /// The trainer's own defaults, by option, for those that the setup leaves out.
    void assume(const Json& defaults);

    /// Offers an option under another name, in place of any that has it. Reports keep the setup's spelling.
    void rename(const std::string& spelling, const std::string& name);

    [[nodiscard]] std::vector<std::string> offered() const;
    [[nodiscard]] bool has(const std::string& name) const { return m_options.contains(name); }
    // These give nothing for an option that is absent, computed, "auto" or of another type.
    std::optional<Json> take(const std::string& name);
    std::optional<std::string> takeText(const std::string& name);
    std::optional<double> takeNumber(const std::string& name);
    std::optional<int> takeCount(const std::string& name);
    std::optional<bool> takeFlag(const std::string& name);
    /// A list of texts, or one with commas.
    std::vector<std::string> takeList(const std::string& name);

    /// Sets the job's `key`. If it refuses the value, the option `name` is reported with the reason.
    void set(const std::string& name, const std::string& key, const Json& value);
    /// Each pair is an option and the key that means the same.
    void carry(std::initializer_list<std::pair<const char*, const char*>> pairs);
    /// `choices` maps the option's values, in any case, to the key's.
    void carryChoice(const std::string& name, const std::string& key, const Json& choices);
    void offload(const std::string& what);
    /// Sets `train.batch` to `perGpu` times the GPUs, over the GPUs that share a sample.
    void setBatch(const std::string& name, double perGpu, int accumulation, int gpusPerSample = 1);
    /// Takes a number of batches or, below 1, a share of the job's steps.
    void setWarmup(const std::string& name, int batchesPerStep = 1);

    /// These are the GPUs that the setup was for.
    void setGpus(int count) { m_gpus = count; }
    int gpus();

    /// Where a path of the setup leads: from the file's folder or, since commands run in a repository's root, the
    /// nearest above it that has such a file.
    [[nodiscard]] fs::path locate(const std::string& written) const;
    /// Takes a path, or for a model also its name on a hub.
    void setPath(const std::string& name, const std::string& key, const std::string& written);
    void startIn(const std::string& folder) { m_folder = locate(folder); }
    /// Throws InputError.
    [[nodiscard]] std::string readRequired(const std::string& written) const {
        return m_request->readText(locate(written));
    }
    /// A file that the option `name` refers to; if it cannot be read, the option is reported.
    std::optional<std::string> readBeside(const std::string& name, const std::string& written);
    /// Null if it cannot be read. One that is damaged throws InputError.
    Json readYamlBeside(const std::string& name, const std::string& written);
    Json readTomlBeside(const std::string& name, const std::string& written);

    /// For a kind of training that no job would mean the same as. Throws InputError.
    [[noreturn]] void refuse(const Message& kind) const;

    void note(Message message) { m_result.notes.push_back(std::move(message)); }
    void omit(const std::string& option, Message reason);
    /// Reports the options that are still on offer and begin with one of `starts`.
    void omitAll(Names starts, const Message& reason);
    // These forget options that have no effect in the setup either, where a report would bury those that have.
    void dropAll(Names starts);
    void dropValues(const Json& values);
    void dropSwitchedOff();

    [[nodiscard]] JobFile& job() { return m_result.job; }
    ImportedSetup finish();

private:
    const ImportRequest* m_request;
    fs::path m_folder;
    Json m_options = Json::object();
    std::map<std::string, std::string> m_spellings;
    std::optional<int> m_gpus;
    ImportedSetup m_result;
};

}  // namespace danlu::setup
