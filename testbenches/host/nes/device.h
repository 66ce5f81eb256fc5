#pragma once

#include <map>

#include "models/hsi/nes/ramrods.h"
#include "testbenches/host/driver.h"
#include "testbenches/host/function_port.h"
#include "testbenches/host/qed/device.h"

namespace stormsim::nes {

/// qed's registers, with room behind the HMC for the images and the tables too.
class NesPort final : public FunctionPort {
  public:
    explicit NesPort(Platform& platform) : platform_(platform), registers_(platform) {}

    Layout open(MacAddress mac, Ipv4Address ip) override;
    void change_mac(MacAddress mac) override { registers_.change_mac(mac); }
    void load_segment(u32 index, u64 descriptor) override { registers_.load_segment(index, descriptor); }
    void forget_page_list(u32 first, u32 count) override { registers_.forget_page_list(first, count); }

  private:
    Platform& platform_;
    RegisterPort registers_;
};

/// qed's ramrods and events, with NetEffect's contexts and rings.
class NesDevice final : public qed::QedDevice {
  public:
    explicit NesDevice(const DeviceSurroundings& surroundings);

    FunctionPort* port() override { return &port_; }
    void prepare(PrivateSpace& private_memory) override;
    FunctionSettings start() override;

    /// An offload may take three ramrods.
    [[nodiscard]] u32 command_slots() const override { return qed::kControlRingEntries / 4; }
    void post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) override;

    [[nodiscard]] RingSizes ring_sizes(const QpAttributes& attributes) const override;
    std::unique_ptr<WorkQueues> make_queues(u32 qp_index, const QpAttributes& attributes,
                                            const QpSettings& settings) override;
    [[nodiscard]] u32 cqe_bytes() const override;
    std::unique_ptr<CompletionRing> make_cq(CqNumber number, const CqSettings& settings) override;

    [[nodiscard]] bool offloads() const override { return true; }
    void fit(OffloadSettings& settings) const override;
    [[nodiscard]] u32 context_bytes() const override { return QpContext::kBytes; }

    // For contexts that no verb would make.

    /// Sees each image before the chip does.
    using Editor = std::function<void(Command, QpImage&)>;
    void set_editor(Editor editor) { editor_ = std::move(editor); }
    /// It goes to the chip with the next command.
    void set_entry(Command table, u32 index, const TableEntry& entry);

  private:
    using Indices = std::map<std::pair<u64, u64>, u32>;

    void end_ramrod(u32 echo, CommandResult result) const override;
    u32 index_in(Indices& indices, Command table, u32 entries, const TableEntry& entry);
    void write_image(u32 echo, Command command, u32 qp_index);
    void offload(u32 echo, u32 qp_index, const OffloadSettings& settings);

    NesPort port_;
    PrivateSpace* private_memory_ = nullptr;
    std::vector<QpImage> images_;  ///< By QP index
    Indices neighbours_;
    Indices sources_;
    Editor editor_;
};

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings);

}  // namespace stormsim::nes
