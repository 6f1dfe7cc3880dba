#include "job/course/time_limit.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.h"

namespace danlu {
namespace {

double parseDeadline(const std::string& text) {
    std::string spaced = text;
    std::ranges::replace(spaced, 'T', ' ');
    for (const std::string format : {"%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"}) {
        for (const bool hasOffset : {false, true}) {
            std::tm parts{};
            const char* end = ::strptime(spaced.c_str(), (format + (hasOffset ? "%z" : "")).c_str(), &parts);
            if (end == nullptr || *end != '\0') continue;
            const auto offset = parts.tm_gmtoff;
            parts.tm_isdst = -1;
            return static_cast<double>(hasOffset ? ::timegm(&parts) - offset : std::mktime(&parts));
        }
    }
    throw InputError("setting_invalid",
                     {{"key", "train.finish_by"}, {"value", toLine(text)}, {"expected", Message{"expected.time"}}});
}

}  // namespace

TimeLimit TimeLimit::from(const JobFile& file) {
    return among(file.values());
}

TimeLimit TimeLimit::among(const Json& values) {
    TimeLimit limit;
    if (values.contains("train.hours")) limit.seconds = values.at("train.hours").get<double>() * 3600;
    if (values.contains("train.finish_by")) limit.deadline = parseDeadline(values.at("train.finish_by"));
    return limit;
}

std::optional<double> TimeLimit::left(double spent, double now) const {
    if (seconds && deadline) return std::min(*seconds - spent, *deadline - now);
    if (seconds) return *seconds - spent;
    return deadline ? std::optional(*deadline - now) : std::nullopt;
}

bool fillsItsHours(const JobFile& file) {
    return file.has("train.hours") && !file.has("train.steps") && !file.has("train.epochs") &&
           !file.has("train.quality");
}

std::string deadlineText(double time) {
    const auto seconds = static_cast<std::time_t>(time);
    std::tm parts{};
    ::localtime_r(&seconds, &parts);
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S%z", &parts)};
}

}  // namespace danlu
