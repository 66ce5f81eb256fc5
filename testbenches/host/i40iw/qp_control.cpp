// What the driver's commands do to a QP.

#include "testbenches/host/i40iw/qp_control.h"

#include "models/hsi/i40iw/fpm.h"
#include "testbenches/host/i40iw/object_commands.h"
#include "testbenches/host/i40iw/terminate_message.h"
#include "testbenches/host/i40iw/work_queues.h"

namespace stormsim::i40iw {

using cqp::QpCommand;

QpControl::Qp* QpControl::find(u32 index) {
    return index < qps_.size() && qps_[index] ? &*qps_[index] : nullptr;
}

ControlWqe QpControl::modification(u32 index, cqp::IwarpState next) const {
    return qp_command(cqp::Opcode::ModifyQp, cqp::QpType::Iwarp, index, context_of(index), shadow_of(index))
        .with(QpCommand::next_state, next);
}

void QpControl::create(u32 index, const QpSettings& settings, Done done) {
    if (!is_expressible(settings.pd) || index >= kMostQps) {
        done({cqp::Error::BadParameter});
        return;
    }
    alignas(8) u8 context[cqp::kQpContextBytes] = {};
    cqp::write_queues(
        settings, {.frame_buffer = q2_of(index) + cqp::kQ2FrameOffset, .receive_wqe_bytes = kReceiveWqeBytes},
        context);
    host_.memory.store(context_of(index), context);
    const Qp qp{.handle = settings.handle, .has_srq = settings.srq != SrqNumber::None};
    control_.enqueue(
        qp_command(cqp::Opcode::CreateQp, cqp::QpType::Iwarp, index, context_of(index), shadow_of(index))
            .with(QpCommand::cqs_valid, true)
            .with(QpCommand::next_state, cqp::IwarpState::Idle),
        [this, index, qp, done = std::move(done)](ControlResult result) {
            if (result.ok()) {
                qps_.resize(std::max<std::size_t>(qps_.size(), index + 1));
                qps_[index] = qp;
            }
            done(result);
        });
}

/// The chip reads an entry only when it takes a connection, so a full table can start again.
u32 QpControl::arp_index_of(MacAddress mac) {
    if (arp_entries_.size() == fpm::facts_of(fpm::Type::Arp).most) {
        arp_entries_.clear();
    }
    const auto [entry, is_new] = arp_entries_.try_emplace(mac, static_cast<u32>(arp_entries_.size()));
    if (is_new) {
        control_.enqueue(ControlWqe(cqp::Opcode::ManageArp)
                             .with(cqp::ArpCommand::index, entry->second)
                             .with(cqp::ArpCommand::mac, mac)
                             .with(cqp::ArpCommand::entry_valid, true)
                             .with(cqp::ArpCommand::permanent, true));
    }
    return entry->second;
}

void QpControl::offload(u32 index, const OffloadSettings& settings, u32 address_index, Done done) {
    Qp* const qp = find(index);
    if (qp == nullptr) {
        done({cqp::Error::WrongState});
        return;
    }
    qp->vendor_codes = settings.rdma.vendor_terminate_codes;
    alignas(8) u8 context[cqp::kQpContextBytes];
    host_.memory.load(context_of(index), context);
    cqp::write_connection(settings, defaults_, context);
    cqp::TcpContext::arp_index.set(context, arp_index_of(settings.path.remote_mac));
    cqp::TcpContext::local_address_index.set(context, address_index);
    host_.memory.store(context_of(index), context);
    reload(index, context_of(index), std::move(done));
}

void QpControl::reload(u32 index, HostAddress context, Done done) {
    control_.enqueue(modification(index, cqp::IwarpState::Rts)
                         .with(QpCommand::context, context)
                         .with(QpCommand::tcp_valid, true)
                         .with(QpCommand::ord_valid, true)
                         .with(QpCommand::cqs_valid, true)
                         .with(QpCommand::arp_index_valid, true),
                     std::move(done));
}

void QpControl::close(u32 index, const CloseSettings& settings, Done done) {
    Qp* const qp = find(index);
    if (!settings.terminate) {
        control_.enqueue(modification(index, cqp::IwarpState::Closing), std::move(done));
    } else if (qp == nullptr || qp->terminating) {
        done({cqp::Error::WrongState});  // The chip may still need the Terminate that is in the Q2 buffer
    } else {
        qp->terminating = true;
        terminate(index, cqp::TerminateAction::TerminateAndFin, terminate_payload(settings.code),
                  [this, index, done = std::move(done)](ControlResult result) {
                      if (Qp* const same = find(index); same != nullptr && !result.ok()) {
                          same->terminating = false;
                      }
                      done(result);
                  });
    }
}

void QpControl::terminate(u32 index, cqp::TerminateAction action, std::span<const u8> payload, Done done) {
    host_.memory.store(q2_of(index), payload);
    control_.enqueue(modification(index, cqp::IwarpState::Terminate)
                         .with(QpCommand::terminate_action, action)
                         .with(QpCommand::terminate_bytes, payload.size()),
                     std::move(done));
}

void QpControl::reset(u32 index, Done done) {
    const auto result = std::make_shared<ControlResult>();
    control_.enqueue(modification(index, cqp::IwarpState::Error)
                         .with(QpCommand::reset, true)
                         .with(QpCommand::remove_hash_entry, true),
                     [result](ControlResult given) { *result = given; });
    if (Qp* const qp = find(index)) {
        flush(index, *qp);
    }
    control_.after_all([result, done = std::move(done)] { done(*result); });
}

// It has no record meanwhile, so that no event draws a command that would come after its end.
void QpControl::destroy(u32 index, Done done) {
    const std::optional<Qp> qp = find(index) != nullptr ? std::exchange(qps_[index], {}) : std::nullopt;
    control_.enqueue(
        qp_command(cqp::Opcode::DestroyQp, cqp::QpType::Iwarp, index, context_of(index), shadow_of(index))
            .with(QpCommand::remove_hash_entry, true)
            .with(QpCommand::ignore_bound_windows, true),
        [this, index, qp, done = std::move(done)](ControlResult result) {
            if (qp && !result.ok()) {
                qps_[index] = qp;
            }
            done(result);
        });
}

void QpControl::flush(u32 index, Qp& qp) {
    using cqp::FlushCommand;
    // libirdma reads the whole minor error as the reason, so there is no room for the cause in its high byte.
    const u32 mask = provided_.has(index) ? 0xffff00ffU : ~u32{0};
    if (!std::exchange(qp.flushed, true)) {
        control_.enqueue(ControlWqe(cqp::Opcode::Flush)
                             .with(FlushCommand::qp, index)
                             .with(FlushCommand::sends, true)
                             .with(FlushCommand::receives, true)
                             .with(FlushCommand::user_codes, true)
                             .with(FlushCommand::send_code, flush_code(qp.send_failure) & mask)
                             .with(FlushCommand::receive_code, flush_code(qp.receive_failure) & mask));
    }
}

void QpControl::flush_again(u32 index, bool sends) {
    using cqp::FlushCommand;
    if (find(index) != nullptr) {
        control_.enqueue(ControlWqe(cqp::Opcode::Flush)
                             .with(FlushCommand::qp, index)
                             .with(FlushCommand::sends, sends)
                             .with(FlushCommand::receives, !sends));
    }
}

}  // namespace stormsim::i40iw
