#pragma once

#include "testbenches/host/device.h"
#include "testbenches/host/driver.h"

namespace stormsim::i40iw {

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings);

}  // namespace stormsim::i40iw
