#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/json.h"

namespace danlu {

/// The value of `train.helper_lora` that asks for none.
inline constexpr const char* kNoHelperLora = "none";

inline constexpr int kJobFileVersion = 1;

/// The keys of a job file, each checked against its Setting. Keys that the user left out stay absent.
class JobFile {
public:
    /// Relative paths start at the file's folder. The job.toml of a job folder that was moved or copied names that
    /// folder where it now lies. Throws InputError.
    static JobFile read(const fs::path& file);
    /// The same, but with the paths that the file gives.
    static JobFile readAsWritten(const fs::path& file);
    /// Relative paths start at `folder`.
    explicit JobFile(fs::path folder = fs::current_path());

    /// Checks the value and makes a path absolute. Throws InputError.
    void set(const std::string& key, Json value);
    /// Takes "section.key=value", where the value is TOML or else a plain string.
    void assign(std::string_view assignment);
    void erase(const std::string& key);
    /// Sets each key of the object `defaults` that is still absent.
    void fill(const Json& defaults);

    [[nodiscard]] bool has(const std::string& key) const { return m_values.contains(key); }
    /// Throws InputError if the key is absent.
    [[nodiscard]] const Json& at(const std::string& key) const;
    /// An object with dotted keys: {"train.steps": 200}.
    [[nodiscard]] const Json& values() const { return m_values; }

    /// Throws InputError if a value is not UTF-8, which TOML cannot hold.
    [[nodiscard]] std::string toToml() const;

private:
    void setAll(const std::string& prefix, const Json& table);
    [[nodiscard]] std::string absolute(const std::string& key, const std::string& path) const;

    fs::path m_folder;
    Json m_values = Json::object();
};

}  // namespace danlu
