#include "testbenches/host/nes/device.h"

namespace stormsim::nes {

std::unique_ptr<Device> make_device(const DeviceSurroundings& /*surroundings*/,
                                    const DriverSettings& /*settings*/) {
    throw VerbsError("the nes personality has no driver yet");
}

}  // namespace stormsim::nes
