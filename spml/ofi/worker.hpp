#pragma once

#include "spml/ofi/device.hpp"

namespace isomer::spml::ofi {

// Nothing else may send, receive or make progress on the device, then or later.
std::unique_ptr<Worker> open_worker(std::shared_ptr<Device> device, Receiver& receiver);

}  // namespace isomer::spml::ofi
