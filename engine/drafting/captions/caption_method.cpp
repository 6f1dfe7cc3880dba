#include "drafting/captions/caption_method.h"

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "drafting/captions/local_captioner.h"
#include "drafting/captions/tidying.h"

namespace danlu::drafting::captions {
namespace {

/// What differs between a model here and one on a server.
struct CaptionSource {
    std::string name;
    std::string place;
    DeviceNeeds needs;
    bool isSmall = false;
    std::function<std::unique_ptr<Captioner>(const Placement& placement)> load;
};

class CaptionDrafter final : public Drafter {
public:
    CaptionDrafter(std::unique_ptr<Captioner> captioner, CaptionStyle style, const CaptionSource& source)
        : m_captioner(std::move(captioner)), m_style(std::move(style)), m_source(&source) {}

    std::vector<PieceText> draft(std::span<const Piece> pieces, const StopCheck& checkStop) override {
        std::vector<PieceText> texts;
        texts.reserve(pieces.size());
        for (const Piece& piece : pieces) texts.push_back({.spans = {{.text = captionOf(*piece.item, checkStop)}}});
        return texts;
    }

private:
    std::string captionOf(const DatasetItem& item, const StopCheck& checkStop) try {
        const Footage footage = readFootage(item, m_captioner->limits());
        const std::string instruction = instructionFor(m_style, footage.moves(), m_source->isSmall);
        const std::string caption = tidied(m_captioner->describe(footage, instruction, checkStop));
        if (caption.empty()) throw Error("captions.nothing_written");
        // Nothing is known of the languages of a server's model.
        if (m_source->needs.connections > 0 && m_style.language == Language::Chinese && !holdsChinese(caption))
            throw Error("captions.not_chinese");
        return withTrigger(caption, m_style.trigger);
    } catch (const Error& error) {
        // A captioner does not know which item it is shown.
        if (error.message().category() != MessageCategory::Dataset || error.message().arguments.contains("path")) throw;
        Message named = error.message();
        named.arguments["path"] = labelOf(item);
        throw InputError(named);
    }

    std::unique_ptr<Captioner> m_captioner;
    CaptionStyle m_style;
    const CaptionSource* m_source;
};

class CaptionMethod final : public DraftingMethod {
public:
    CaptionMethod(CaptionSource source, CaptionStyle style) : m_source(std::move(source)), m_style(std::move(style)) {}

    [[nodiscard]] std::string modelName() const override { return m_source.name; }
    [[nodiscard]] Json options() const override {
        return {{"place", m_source.place},
                {"trigger", m_style.trigger},
                {"instruction", instructionFor(m_style, true, m_source.isSmall)}};
    }
    [[nodiscard]] DeviceNeeds needs() const override { return m_source.needs; }
    [[nodiscard]] std::unique_ptr<Drafter> load(const DraftingDevice& device,
                                                const Dataset& /*dataset*/) const override {
        return std::make_unique<CaptionDrafter>(m_source.load(device.placement), m_style, m_source);
    }

private:
    CaptionSource m_source;
    CaptionStyle m_style;
};

CaptionStyle settledStyle(CaptionStyle style, Language usual) {
    constexpr std::size_t kLongestTrigger = 200;
    style.trigger = std::string(trimmed(style.trigger));
    style.instruction = std::string(trimmed(style.instruction));
    if (style.goal == Goal::Subject && style.trigger.empty()) throw InputError("captions.trigger_missing");
    if (style.trigger.size() > kLongestTrigger || style.trigger.find_first_of("\r\n") != std::string::npos)
        throw InputError("captions.trigger_invalid", {{"limit", kLongestTrigger}});
    if (style.instruction.size() > kLongestInstruction)
        throw InputError("captions.instruction_too_long", {{"limit", kLongestInstruction}});
    if (!style.language && style.instruction.empty()) style.language = usual;
    return style;
}

}  // namespace

Captioning captioningWithModel(const fs::path& folder, const std::string& name, CaptionStyle style, Language usual) {
    const bool asksForChinese = style.language == Language::Chinese;
    style = settledStyle(std::move(style), usual);
    const auto model = std::make_shared<const CaptionModel>(folder);
    const VisionLanguageDesign& design = model->design();
    std::vector<Message> notes;
    if (design.isSmall) {
        const Json about{{"model", design.title}};
        if (asksForChinese) throw InputError("captions.no_chinese", about);
        if (style.language == Language::Chinese || holdsChinese(style.instruction))
            notes.push_back({"captions.english_instead", about});
        if (style.goal != Goal::Any || !style.instruction.empty()) notes.push_back({"captions.small_model", about});
        style.language = Language::English;
    }
    // The user's own instruction may ask for a long text.
    const int mostTokens = style.instruction.empty() ? kMostWrittenTokens / 2 : kMostWrittenTokens;
    const auto load = [model, mostTokens](const Placement& placement) {
        return localCaptioner(*model, placement, mostTokens);
    };
    const CaptionSource source{name, folder.string(), design.needs(), design.isSmall, load};
    return {std::make_unique<CaptionMethod>(source, std::move(style)), std::move(notes)};
}

Captioning captioningWithServer(const CaptionServer& server, CaptionStyle style, Language usual) {
    // A server nearby usually answers one request at a time, and the others would wait out their patience.
    const CaptionSource source{.name = server.model,
                               .place = server.address,
                               .needs = {.connections = server.isNearby ? 1 : 4},
                               .load = [server](const Placement& /*placement*/) { return serverCaptioner(server); }};
    return {std::make_unique<CaptionMethod>(source, settledStyle(std::move(style), usual)), {server.disclosure()}};
}

}  // namespace danlu::drafting::captions
