#pragma once

#include <utility>

namespace isomer {

template <class Signature>
class FunctionRef;

// A borrowed callable, for parameters. Unlike std::function it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
public:
    template <class Callable>
    FunctionRef(const Callable& callable)
        : callable_(&callable), invoke_([](const void* target, Args... args) -> Result {
              return (*static_cast<const Callable*>(target))(std::forward<Args>(args)...);
          }) {}

    Result operator()(Args... args) const {
        return invoke_(callable_, std::forward<Args>(args)...);
    }

private:
    const void* callable_;
    Result (*invoke_)(const void*, Args...);
};

}  // namespace isomer
