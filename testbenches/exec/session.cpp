#include "testbenches/exec/session.h"

#include "models/io/interruption.h"
#include "models/io/process.h"
#include "models/io/scratch_folder.h"
#include "testbenches/exec/cm_file.h"
#include "testbenches/exec/listener.h"
#include "testbenches/exec/protocol.h"
#include "testbenches/exec/supervised_program.h"
#include "testbenches/exec/verbs_file.h"
#include "testbenches/system/harness.h"

namespace stormsim::exec {
namespace {

/// The library is named by a link in `folder`, because LD_PRELOAD cannot hold a path with a space.
std::string preload_list(const ScratchFolder& folder) {
    const std::filesystem::path library =
        std::filesystem::read_symlink(kThisProgram).parent_path().parent_path() /
        "lib/libstormsim-preload.so";
    if (!std::filesystem::exists(library)) {
        throw std::runtime_error(library.string() + " is missing");
    }
    std::filesystem::create_symlink(library, folder / "preload.so");
    const char* const others = std::getenv("LD_PRELOAD");  // NOLINT(concurrency-mt-unsafe)
    return (others != nullptr ? std::string(others) + ':' : "") + (folder / "preload.so").string();
}

class Session {
  public:
    Session(const ExecRequest& request, const SystemConfig& config, const RunOptions& options)
        : request_(request),
          config_(config),
          options_(options),
          peer_(request.peer ? open_peer(*request.peer) : nullptr),
          far_ends_(config, gate_, peer_.get()),
          testbed_(config, options.make_core, far_ends_.after(options.attachments)),
          nics_(testbed_, config, peer_ != nullptr),
          switchboard_(nics_, gate_),
          listener_(folder_ / "socket", gate_, testbed_,
                    [this](u32 device, const Client& client) { return open(device, client); }) {
        nics_.write_sysfs(folder_ / "sys");
        gate_.on_resuming = [this] {
            for (const Nic& nic : nics_.all()) {
                nic.ranges.catch_up();
            }
        };
        if (request.simulated_clock) {
            start_clock();
        }
    }

    ProgramResult run(int standard_output) {
        const InterruptionGuard guard;
        SupervisedProgram program(request_.program,
                                  {{"LD_PRELOAD", preload_list(folder_)},
                                   {"SYSFS_PATH", folder_ / "sys"},
                                   {kSocketVariable, folder_ / "socket"},
                                   {kClockVariable, clock_ ? folder_ / "clock" : ""}},
                                  standard_output);
        ProgramResult result;
        gate_.watch(program.ended_event(), [&] {
            gate_.forget(program.ended_event());
            result.exit_code = program.exit_code();
            program.end_all();
        });
        const auto software = [&] {
            nics_.start();
            far_ends_.start(testbed_);
            gate_.run([&] {
                program.reap_orphans();
                if (interrupted() && !result.exit_code) {
                    program.ask_to_end();
                }
                return result.exit_code && listener_.files_open() == 0;
            });
        };
        record_ending(result.run, testbed_, config_, run_software(testbed_, options_, software, kForever),
                      {});
        result.idle_time = gate_.idle_time();
        if (peer_) {
            result.peer = far_ends_.counts();
        }
        return result;
    }

  private:
    void start_clock() {
        gate_.drive(clock_.emplace(folder_ / "clock"));
        for (Nic& nic : nics_.all()) {
            nic.ranges.before_write = [this, &nic](bool is_awaited) {
                const Duration seen = nic.host.now() + config_.nodes[nic.node].host.poll_latency;
                clock_->publish(seen);
                if (is_awaited) {
                    gate_.give_turn_at(seen);
                }
            };
        }
    }

    std::unique_ptr<DeviceFile> open(u32 device, const Client& client) {
        if (clock_) {
            clock_->add_program(client.pid);
        }
        if (device == kConnectionManager) {
            return std::make_unique<CmFile>(switchboard_, client);
        }
        refuse_unless(device < nics_.all().size(), ENODEV);
        return std::make_unique<VerbsFile>(nics_, switchboard_, nics_.all()[device], client);
    }

    const ExecRequest& request_;
    const SystemConfig& config_;
    const RunOptions& options_;
    ScratchFolder folder_;  ///< Only our user can enter it
    std::optional<SimulatedClock> clock_;
    Gate gate_;
    std::unique_ptr<OutsidePeer> peer_;
    FarEnds far_ends_;
    Testbed testbed_;
    Nics nics_;
    Switchboard switchboard_;
    Listener listener_;
};

}  // namespace

void require_providers(const SystemConfig& config) {
    for (const NodeConfig& node : config.nodes) {
        identity_of(node.personality, config.protocol);
    }
}

ProgramResult serve_program(const ExecRequest& request, int standard_output, const SystemConfig& config,
                            const RunOptions& options) {
    return Session(request, config, options).run(standard_output);
}

}  // namespace stormsim::exec
