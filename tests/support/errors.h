#pragma once

#include "base/error.h"

namespace danlu::test {

/// The message of the InputError that `action` throws. Its code is "no error" if there was none.
template <class Action>
Message refusal(const Action& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.message();
    }
    return {"no error"};
}

}  // namespace danlu::test
