#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace danlu {

enum class Language : std::uint8_t { English, Chinese };

/// The language that LANGUAGE, LC_ALL, LC_MESSAGES or LANG asks for.
Language systemLanguage();

/// What a message is about. Each entry of the catalogues names one, as in `category = "job_folder"`. Code that
/// treats a group of messages alike asks for this, so that a code may be spelt in any way.
enum class MessageCategory : std::uint8_t {
    Unknown,       ///< The code comes from a newer release.
    Label,         ///< A name, a line of help or of output, or a piece of another sentence.
    Note,          ///< It tells what was done or chosen, and nothing is wrong.
    Settings,      ///< A key of the job or an argument of the command must change.
    Dataset,       ///< A dataset's lists, items or captions.
    Encoding,      ///< The encoding of a text file is not known, or is not the one that was named.
    Model,         ///< The files are not the model or the component that is needed.
    Architecture,  ///< The family is known, but this member of it cannot be used.
    Weights,       ///< A weight file cannot be read.
    Config,        ///< A model's config file.
    Tokenizer,     ///< A model's vocabulary or chat template.
    Encoder,       ///< The file of a network that encodes samples. No sample is to blame.
    Adapter,       ///< An adapter's file does not suit the model or the job.
    Memory,        ///< A device's memory or the RAM is too small.
    Disk,          ///< The disk is full, or nearly so.
    Divergence,    ///< The weights or their results are no longer finite.
    Link,          ///< Devices fail to exchange data.
    Machine,       ///< Cards, drivers and installed programs.
    Download,      ///< A hub, or what it sent.
    JobFolder,     ///< A job's checkpoints and results, or its lock.
    File,          ///< Any other file or folder.
    Engine,        ///< The engine itself failed.
};

/// A sentence for the user, kept as a code and arguments so that each reader can show it in its own language.
///
/// The sentences are in translations/messages, and a model family's own in messages.toml in its folder. There `{name}`
/// stands for an argument, and `{name:bytes}` shows it as a size. A list is joined with commas, and an argument may
/// itself be a Message.
struct Message {
    std::string code;
    Json arguments = Json::object();

    [[nodiscard]] std::string text(Language language) const;
    [[nodiscard]] MessageCategory category() const;
    bool operator==(const Message&) const = default;
};

/// `{"code", "arguments", "message"}`, the last in English.
void to_json(Json& json, const Message& message);
void from_json(const Json& json, Message& message);

/// "1.5 GB", in the powers of 1024 that graphics cards are sold by.
std::string formatBytes(std::int64_t bytes);

std::vector<std::string> messageCodes();
/// The sentence with its placeholders; empty for an unknown code.
std::string messageTemplate(const std::string& code, Language language);

}  // namespace danlu
