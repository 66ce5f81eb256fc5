#include "testbenches/system/receive_counts.h"

#include "models/context/messages.h"

namespace stormsim {
namespace {

class ReceiveCountingCore final : public StormCore {
  public:
    ReceiveCountingCore(std::unique_ptr<StormCore> core, std::vector<u16>& counts)
        : core_(std::move(core)), counts_(counts) {
        counts_.resize(kMostQps);
    }

    ActivationCost run(const Activation& activation) override {
        if (is<ReceiveDoorbell>(activation.input)) {
            counts_.at(activation.input.header.object.index) =
                static_cast<u16>(activation.input.body<ReceiveDoorbell>().doorbell);
        } else if (is<ReceiveCountDoorbell>(activation.input)) {
            u16& count = counts_.at(activation.input.header.object.index);
            count = static_cast<u16>(count + activation.input.body<ReceiveCountDoorbell>().count);
        }
        return core_->run(activation);
    }

  private:
    std::unique_ptr<StormCore> core_;
    std::vector<u16>& counts_;
};

}  // namespace

StormCoreFactory counting_receives(const StormCoreFactory& make_core, ReceiveCounts& counts) {
    return [&](NodeId node, StormId storm) {
        std::unique_ptr<StormCore> core = make_core(node, storm);
        if (storm == StormId::U) {
            core = std::make_unique<ReceiveCountingCore>(std::move(core), counts.at(raw(node)));
        }
        return core;
    };
}

}  // namespace stormsim
