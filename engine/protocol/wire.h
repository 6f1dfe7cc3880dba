#pragma once

#include <limits>
#include <optional>
#include <type_traits>

#include "base/message.h"
#include "job/medium.h"

// A type that passes between the two programs names its JSON keys once, in `void mapFields(Wire&, Type&)`. Its to_json
// and from_json both follow from that function, so the writer and the reader cannot disagree about a key.

namespace danlu {

/// Writes the fields of a value to a JSON object, or reads them from one.
///
/// Reading leaves a field as it is if its key is absent, since another release may have written the object. A value
/// of the wrong type throws Json::exception.
class Wire {
public:
    static Wire writing(Json& target) { return {&target, nullptr}; }
    static Wire reading(const Json& source) { return {nullptr, &source}; }

    [[nodiscard]] bool isReading() const { return m_source != nullptr; }

    template <class Value>
    void field(const char* key, Value& value) {
        if (!isReading()) {
            (*m_target)[key] = value;
        } else if (const auto found = m_source->find(key); found != m_source->end()) {
            // JSON writes a number that is not finite as null.
            if constexpr (std::is_floating_point_v<Value>) {
                value = found->is_null() ? std::numeric_limits<Value>::quiet_NaN() : found->template get<Value>();
            } else {
                found->get_to(value);
            }
        }
    }

    /// The key is left out while there is no value.
    template <class Value>
    void field(const char* key, std::optional<Value>& value) {
        if (isReading() && has(key)) value.emplace();
        if (value) field(key, *value);
    }

    /// A medium that this release does not know is read as none.
    void field(const char* key, std::optional<Medium>& medium);

    /// The key is null while there is no value.
    template <class Value>
    void nullable(const char* key, std::optional<Value>& value) {
        if (!isReading()) (*m_target)[key] = nullptr;
        field(key, value);
    }

    /// Reading throws Json::exception if the key is absent, since the object means nothing without it.
    template <class Value>
    void required(const char* key, Value& value) {
        if (isReading()) std::ignore = m_source->at(key);
        field(key, value);
    }

    /// The part's keys stand among the object's own. It is read if `telltale`, which is one of them, is there.
    template <class Part>
    void inlined(const char* telltale, std::optional<Part>& part) {
        if (isReading() && has(telltale)) part.emplace();
        if (part) mapFields(*this, *part);
    }

    /// The message's keys stand among the object's own.
    void inlined(Message& message);

private:
    Wire(Json* target, const Json* source) : m_target(target), m_source(source) {}

    [[nodiscard]] bool has(const char* key) const;

    Json* m_target;
    const Json* m_source;
};

template <class Type>
concept WireType = requires(Wire& wire, Type& value) { mapFields(wire, value); };

template <WireType Type>
void to_json(Json& json, const Type& value) {
    json = Json::object();
    Wire wire = Wire::writing(json);
    // Writing changes nothing, but mapFields also serves reading and so takes no constant.
    Type copy = value;
    mapFields(wire, copy);
}

template <WireType Type>
void from_json(const Json& json, Type& value) {
    // This throws for anything but an object, which would otherwise be read as one without keys.
    std::ignore = json.get_ref<const Json::object_t&>();
    value = {};
    Wire wire = Wire::reading(json);
    mapFields(wire, value);
}

}  // namespace danlu
