#include "inspect/observer.hpp"

namespace isomer::inspect {

Observers make_observers(runtime::Job& /*job*/) {
    Observers observers;
    return observers;
}

}  // namespace isomer::inspect
