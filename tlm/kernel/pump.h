#pragma once

namespace stormsim {

/// Runs a block's "do what can be done now" step. Blocks call each other directly, so a step can be asked
/// for while it runs; it then runs again instead of inside itself.
class Pump {
  public:
    template <class Step>
    void operator()(Step step) {
        again_ = true;
        if (running_) {
            return;
        }
        running_ = true;
        while (again_) {
            again_ = false;
            step();
        }
        running_ = false;
    }

  private:
    bool running_ = false;
    bool again_ = false;
};

}  // namespace stormsim
