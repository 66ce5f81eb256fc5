#include "testbenches/host/i40iw/device.h"

namespace stormsim::i40iw {

std::unique_ptr<Device> make_device(const DeviceSurroundings& /*surroundings*/,
                                    const DriverSettings& /*settings*/) {
    throw VerbsError("the i40iw personality has no driver yet");
}

}  // namespace stormsim::i40iw
