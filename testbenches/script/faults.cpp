#include "testbenches/script/faults.h"

#include <fmt/core.h>

#include "testbenches/script/dma_faults.h"
#include "testbenches/script/frame_faults.h"
#include "tlm/soc/chip_ports.h"

namespace stormsim::script {

FaultInjector::FaultInjector(const std::vector<Fault>& faults) : faults_(faults) {}

FaultInjector::~FaultInjector() = default;

void FaultInjector::attach(NodeId node, Soc& /*chip*/, ChipPorts& ports) {
    FaultPlan frames;
    FaultPlan reads;
    FaultPlan writes;
    for (const Fault& fault : faults_) {
        if (fault.node == raw(node)) {
            (fault.kind == Fault::Kind::DelayRead    ? reads
             : fault.kind == Fault::Kind::DelayWrite ? writes
                                                     : frames)
                .add(fault);
        }
    }
    const auto insert = [](auto& module, tlm::tlm_initiator_socket<>*& port) {
        port->bind(module->in);
        port = &module->out;
    };
    if (!frames.empty()) {
        const std::string name = fmt::format("frame_faults{}", raw(node));
        insert(frames_.at(raw(node)) = std::make_unique<FrameFaults>(name.c_str(), std::move(frames)),
               ports.ethernet_out);
    }
    if (!reads.empty() || !writes.empty()) {
        const std::string name = fmt::format("dma_faults{}", raw(node));
        insert(dma_.at(raw(node)) =
                   std::make_unique<DmaFaults>(name.c_str(), std::move(reads), std::move(writes)),
               ports.dma);
    }
}

void FaultInjector::count_frames() {
    for (const auto& frames : frames_) {
        if (frames) {
            frames->plan.arm();
        }
    }
}

void FaultInjector::count_transfers() {
    for (const auto& dma : dma_) {
        if (dma) {
            dma->reads.arm();
            dma->writes.arm();
        }
    }
}

bool FaultInjector::release_frames() {
    bool any = false;
    for (const auto& frames : frames_) {
        any = (frames && frames->release()) || any;
    }
    return any;
}

u64 FaultInjector::frames_dropped() const {
    return (frames_[0] ? frames_[0]->dropped : 0) + (frames_[1] ? frames_[1]->dropped : 0);
}

u64 FaultInjector::frames_disturbed() const {
    return (frames_[0] ? frames_[0]->disturbed : 0) + (frames_[1] ? frames_[1]->disturbed : 0);
}

std::vector<std::string> FaultInjector::untriggered() const {
    std::vector<std::string> lines;
    u32 last_line = 0;
    for (const Fault& fault : faults_) {
        const bool read = fault.kind == Fault::Kind::DelayRead;
        const bool write = fault.kind == Fault::Kind::DelayWrite;
        const FaultPlan& plan = read    ? dma_[fault.node]->reads
                                : write ? dma_[fault.node]->writes
                                        : frames_[fault.node]->plan;
        if (plan.triggered(fault) || std::exchange(last_line, fault.line) == fault.line) {
            continue;
        }
        const std::string cause = fault.number > plan.count()
                                      ? fmt::format("there were only {}", plan.count())
                                  : fault.kind == Fault::Kind::Reorder ? "no later frame passed it"
                                                                       : "it has no such byte";
        lines.push_back(fmt::format("fault never triggered: line {} names {} {} of node {}, but {}",
                                    fault.line,
                                    read    ? "DMA read"
                                    : write ? "DMA write"
                                            : "frame",
                                    fault.number, fault.node, cause));
    }
    return lines;
}

}  // namespace stormsim::script
