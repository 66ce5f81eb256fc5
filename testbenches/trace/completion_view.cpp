// Reads each personality's CQE.

#include <algorithm>

#include "models/hsi/everest/codes.h"
#include "models/hsi/everest/rings.h"
#include "models/hsi/i40iw/events.h"
#include "models/hsi/i40iw/rings.h"
#include "models/hsi/nes/rings.h"
#include "models/hsi/qed/rings.h"
#include "testbenches/trace/fields.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {
namespace {

CompletionView view_qed_cqe(const u8* cqe) {
    using qed::Cqe;
    const qed::CqeType type{Cqe::type.get(cqe)};
    const bool is_receive = type != qed::CqeType::Requester;
    const std::span<const Status> statuses =
        is_receive ? std::span<const Status>(qed::kResponderStatuses) : qed::kRequesterStatuses;
    const u8 code = Cqe::status.get(cqe);
    const u16 finished = type >= qed::CqeType::SharedResponder ? u16{0}
                         : is_receive                          ? Cqe::receive_consumer.get(cqe)
                                                               : Cqe::send_consumer.get(cqe);
    CompletionView view{is_receive, code < statuses.size() ? statuses[code] : Status::General, finished,
                        Cqe::toggle.get(cqe), Cqe::qp_handle.get(cqe)};
    if (type == qed::CqeType::XrcResponder) {
        view.qp = QpNumber{static_cast<u32>(Cqe::xrc_qp.get(cqe))};
    }
    return view;
}

CompletionView view_everest_cqe(const u8* cqe) {
    using everest::Code;
    using everest::Cqe;
    const Code code{Cqe::status.get(cqe)};
    const Status status = code == everest::kStatusOk     ? Status::Success
                          : code == Code::NoEvent        ? Status::Flushed
                          : code == Code::ConnectionLost ? Status::RetryExceeded
                          : code == Code::LocalKey       ? Status::LocalProtection
                                                         : Status::General;
    return {Cqe::queue.get(cqe) != raw(everest::QueueType::Send), status, Cqe::consumer.get(cqe),
            Cqe::toggle.get(cqe), Cqe::qp_handle.get(cqe)};
}

CompletionView view_i40iw_cqe(const u8* cqe) {
    using i40iw::Cqe;
    const auto reason = static_cast<u8>(Cqe::minor_error.get(cqe));
    const bool is_flush =
        Cqe::major_error.get(cqe) == i40iw::kFlushMajorError && reason < std::size(i40iw::kFlushStatuses);
    const Status status = Cqe::error.get(cqe) == 0 ? Status::Success
                          : is_flush               ? i40iw::kFlushStatuses[reason]
                                                   : Status::General;
    return {Cqe::is_send.get(cqe) == 0,           status, 0,
            static_cast<u8>(Cqe::valid.get(cqe)), 0,      qp_number(Cqe::qp.get(cqe))};
}

CompletionView view_nes_cqe(const u8* cqe) {
    using nes::Cqe;
    Status status = Cqe::error.get(cqe) == 0 ? Status::Success : Status::General;
    if (const auto* known = std::ranges::find(nes::kVerbsStatuses, Cqe::minor.get(cqe));
        status != Status::Success && Cqe::major.get(cqe) == nes::kVerbsStatus &&
        known != std::end(nes::kVerbsStatuses)) {
        status = static_cast<Status>(known - nes::kVerbsStatuses);
    } else if (status != Status::Success && Cqe::major.get(cqe) == nes::kFlushCode) {
        status = Status::Flushed;
    }
    return {Cqe::send_queue.get(cqe) == 0,        status, 0,
            static_cast<u8>(Cqe::valid.get(cqe)), 0,      qp_number(Cqe::qp.get(cqe) % kMostQps)};
}

}  // namespace

std::optional<CompletionView> view_completion(const Record& record) {
    static_assert(qed::Cqe::kBytes == everest::Cqe::kBytes && qed::Cqe::kBytes == i40iw::Cqe::kBytes &&
                  qed::Cqe::kBytes == nes::Cqe::kBytes);
    if (record.channel != Channel::DmaWrite || record.purpose != Purpose::Completion ||
        record.data.size() != qed::Cqe::kBytes) {
        return std::nullopt;
    }
    switch (record.personality) {
        case Personality::Everest: return view_everest_cqe(record.data.data());
        case Personality::I40iw: return view_i40iw_cqe(record.data.data());
        case Personality::Nes: return view_nes_cqe(record.data.data());
        default: return view_qed_cqe(record.data.data());
    }
}

}  // namespace stormsim
