#include "drafting/captions/instructions.h"

namespace danlu::drafting::captions {
namespace {

struct Wording {
    std::string english;
    std::string chinese;
};

Wording taskOf(bool moves) {
    if (!moves)
        return {"Write a caption for this picture, in two or three sentences. ", "请用两三句话为这张图片写一段描述。"};
    return {
        "Write one caption for this whole video, in two to four sentences. Say what moves and how, in the order in "
        "which it happens, and how the camera moves. Do not mention frames or times. ",
        "请用两到四句话为整段视频写一段描述。按先后顺序写明什么在动、怎样动，以及镜头如何运动。不要提到帧或时间点。"};
}

Wording focusOf(const CaptionStyle& style) {
    const std::string& word = style.trigger;
    if (style.goal == Goal::Style) {
        return {
            "Describe only the content: who or what is there, what they do, where, and the framing. Say nothing about "
            "the style, the medium, the technique, the palette or the mood. ",
            "只描述内容：有什么人或物、在做什么、在哪里，以及构图。不要提及画风、媒介、技法、色调或氛围。"};
    }
    if (style.goal == Goal::Subject) {
        return {"Call the main subject \"" + word +
                    "\", spelt exactly so. Do not describe what is always the same about it, such as its face, hair, "
                    "age, build, shape or markings. Describe its pose, action, expression and any clothes, then the "
                    "setting, the light and the framing. ",
                "用“" + word +
                    "”称呼主体，一字不改，也不要翻译。不要描述主体固有的特征，如五官、发型、年龄、体型、形状或花纹。"
                    "请描述主体的姿势、动作、表情和衣着（如有），再描述环境、光线和构图。"};
    }
    if (style.goal == Goal::Motion && !word.empty()) {
        return {"Call the main movement \"" + word +
                    "\", spelt exactly so, and do not describe how it goes. Describe who or what performs it, the "
                    "setting, the light and the framing. ",
                "用“" + word + "”称呼主要动作，一字不改，也不要描述它的过程。请描述做动作的人或物、环境、光线和构图。"};
    }
    if (style.goal == Goal::Motion) {
        return {
            "Name the main movement in a few plain words. Then describe who or what performs it, the setting and "
            "the framing. ",
            "先用几个简单的词点明主要动作，再描述做动作的人或物、环境和构图。"};
    }
    return {"Describe the subjects, their looks and actions, the setting, the light, the framing and the style. ",
            "请描述主体及其外观和动作、环境、光线、构图和风格。"};
}

std::string briefInstruction(Goal goal, bool moves) {
    if (goal == Goal::Subject) return "Describe the action and the background in two sentences.";
    return moves ? "Describe what happens in this video in two sentences." : "Describe this image in two sentences.";
}

}  // namespace

std::string instructionFor(const CaptionStyle& style, bool moves, bool brief) {
    const bool isChinese = style.language == Language::Chinese;
    if (!style.instruction.empty()) {
        if (!style.language || brief) return style.instruction;
        return style.instruction + (isChinese ? "\n请用简体中文回答。" : "\nAnswer in English.");
    }
    if (brief) return briefInstruction(style.goal, moves);
    const Wording task = taskOf(moves);
    const Wording focus = focusOf(style);
    if (isChinese)
        return task.chinese + focus.chinese + "只写看得到的内容，从主体写起。请用简体中文，只输出描述本身，不要分点。";
    return task.english + focus.english +
           "State only what can be seen, and begin with the subject. Answer in English, with the caption alone and "
           "without lists.";
}

}  // namespace danlu::drafting::captions
