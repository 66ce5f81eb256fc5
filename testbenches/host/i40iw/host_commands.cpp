// What each HostCommand becomes on the control queue.

#include "testbenches/host/command_queue.h"
#include "testbenches/host/i40iw/device.h"
#include "testbenches/host/i40iw/object_commands.h"

namespace stormsim::i40iw {
namespace {

constexpr CommandResult result_of(cqp::Error error) {
    switch (error) {
        case cqp::Error::None: return CommandResult::Success;
        case cqp::Error::UnknownOpcode: return CommandResult::UnknownCommand;
        case cqp::Error::WrongState: return CommandResult::WrongState;
        default: return CommandResult::BadParameter;
    }
}

}  // namespace

void I40iwDevice::post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) {
    const Done done = [this, echo](ControlResult result) {
        host_.sink.command_ended(echo, result_of(result.error));
    };
    if (command <= HostCommand::SendRawFrame) {
        post_for_function(command, settings, done);
    } else if (command <= HostCommand::DestroySrq) {
        post_for_object(command, object, settings, done);
    } else {
        post_for_qp(command, object, settings, done);
    }
}

void I40iwDevice::post(const std::optional<ControlWqe>& wqe, const Done& done) {
    if (wqe) {
        control_.enqueue(*wqe, done);
    } else {
        done({cqp::Error::BadParameter});
    }
}

// InitFunction finds that `prepare` has done everything.
void I40iwDevice::post_for_function(HostCommand command, std::span<const u8> settings, const Done& done) {
    if (command == HostCommand::OpenRawQueue) {
        const auto queue = CommandQueue::settings_in<RawQueueSettings>(settings);
        path_.deliver_at(queue.frames);
        qps_.keep_terminates_at(queue.terminates);
    } else if (command == HostCommand::SendRawFrame) {
        const auto where = CommandQueue::settings_in<RawFrameSettings>(settings);
        std::vector<u8> frame(where.bytes);
        host_.memory.load(where.address, frame);
        path_.send(std::move(frame), port_.mac());
    }
    done({});
}

void I40iwDevice::post_for_object(HostCommand command, u32 index, std::span<const u8> settings,
                                  const Done& done) {
    using enum HostCommand;
    using cqp::Opcode;
    switch (command) {
        case RegisterRegion:
        case CreateKey: {
            const std::optional<ControlWqe> wqe =
                command == CreateKey ? stag_command(CommandQueue::settings_in<KeySettings>(settings))
                                     : stag_command(CommandQueue::settings_in<RegionSettings>(settings));
            if (wqe) {
                deallocations_.insert_or_assign(index, deallocation_of(*wqe));
            }
            return post(wqe, done);
        }
        case DeregisterRegion: {
            const auto known = deallocations_.find(index);
            return post(known != deallocations_.end() ? std::optional(known->second) : std::nullopt, done);
        }
        case CreateCq:
            return post(cq_command(Opcode::CreateCq, CqNumber{index},
                                   CommandQueue::settings_in<CqSettings>(settings), cq_shadow(index)),
                        done);
        case DestroyCq:
            return post(cq_command(Opcode::DestroyCq, CqNumber{index}, {}, cq_shadow(index)), done);
        case CreateSrq:
            srqs_[index] = CommandQueue::settings_in<SrqSettings>(settings);
            return post(srq_command(Opcode::CreateSrq, SrqNumber{index}, srqs_[index]), done);
        case ModifySrq:
            srqs_[index].limit = CommandQueue::settings_in<SrqLimit>(settings).limit;
            return post(srq_command(Opcode::ModifySrq, SrqNumber{index}, srqs_[index]), done);
        default: return post(srq_command(Opcode::DestroySrq, SrqNumber{index}, {}), done);
    }
}

void I40iwDevice::post_for_qp(HostCommand command, u32 index, std::span<const u8> settings,
                              const Done& done) {
    using enum HostCommand;
    using cqp::Opcode;
    const HostAddress buffer = CommandQueue::settings_in<ContextBuffer>(settings).address;
    switch (command) {
        case CreateIwarpQp: return qps_.create(index, CommandQueue::settings_in<QpSettings>(settings), done);
        case OffloadStream: {
            const auto connection = CommandQueue::settings_in<OffloadSettings>(settings);
            path_.repair().add(index, connection, qps_.q2_of(index) + cqp::kQ2PartialOffset);
            return qps_.offload(index, connection, port_.address_index(), done);
        }
        case CloseStream: return qps_.close(index, CommandQueue::settings_in<CloseSettings>(settings), done);
        case ResetStream: return qps_.reset(index, done);
        case DestroyIwarpQp: path_.repair().remove(index); return qps_.destroy(index, done);
        case SuspendStream:
        case ResumeStream:
            return post(ControlWqe(command == SuspendStream ? Opcode::SuspendQp : Opcode::ResumeQp)
                            .with(cqp::SuspendCommand::qp, index),
                        done);
        case UploadStream:
            return post(ControlWqe(Opcode::UploadContext)
                            .with(cqp::UploadCommand::qp, index)
                            .with(cqp::UploadCommand::type, cqp::QpType::Iwarp)
                            .with(cqp::UploadCommand::buffer, buffer)
                            .with(cqp::UploadCommand::freeze, true),
                        done);
        case ReloadStream: return qps_.reload(index, buffer, done);
        default: return done({cqp::Error::UnknownOpcode});
    }
}

}  // namespace stormsim::i40iw
