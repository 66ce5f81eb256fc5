// Which function runs each opcode, and who may use it.

#include "models/microcode/i40iw/control/command.h"

namespace stormsim::microcode::i40iw_control {
namespace {

constexpr bool is_for_pf(Opcode opcode) {
    return opcode == Opcode::CommitFpm || opcode == Opcode::UpdateSegments ||
           opcode == Opcode::ManageFunctionTable || opcode == Opcode::SetProfile ||
           opcode == Opcode::StaticPagesAllocated;
}

bool is_permitted(const Run& run) {
    const Opcode opcode = run.opcode();
    return run.is_pf() || opcode == Opcode::Nop || opcode == Opcode::QueryFeatures ||
           (run.control.resources.most_qps != 0 && !is_for_pf(opcode));
}

}  // namespace

STORMSIM_SHARED_WORK Error Run::store_object(hmc::Object type, u32 index, const void* object,
                                             Stage next) const {
    const u32 bytes = hmc::bytes_of(type);
    auto& store = step.start<StoreHmc>(size_with(&StoreHmc::words, bytes));
    store.index = index;
    store.type = type;
    store.count = 1;
    store.reserved = 0;
    copy_words(store.words, object, bytes / 8, step);
    return wait(next);
}

STORMSIM_SHARED_WORK void Run::write_host(HostAddress address, const void* words, u32 bytes) const {
    auto& write = step.start<WriteHostBlock>(size_with(&WriteHostBlock::words, bytes));
    write.address = address;
    write.bytes = bytes;
    write.reserved = 0;
    copy_words(write.words, words, bytes / 8, step);
}

STORMSIM_SHARED_WORK Error advance(const Run& run) {
    if (!is_permitted(run)) {
        return Error::NotPermitted;
    }
    switch (run.opcode()) {
        case Opcode::CreateQp: return create_qp(run);
        case Opcode::ModifyQp: return modify_qp(run);
        case Opcode::DestroyQp: return destroy_qp(run);
        case Opcode::CreateCq:
        case Opcode::ModifyCq:
        case Opcode::DestroyCq: return manage_cq(run);
        case Opcode::CreateSrq:
        case Opcode::ModifySrq:
        case Opcode::DestroySrq: return manage_srq(run);
        case Opcode::AllocateStag:
        case Opcode::RegisterRegion: return create_stag(run);
        case Opcode::QueryStag: return query_stag(run);
        case Opcode::RegisterShared: return register_shared(run);
        case Opcode::DeallocateStag: return deallocate_stag(run);
        case Opcode::ManageLocalAddress: return manage_local_address(run);
        case Opcode::ManageArp: return manage_arp(run);
        case Opcode::ManageVfPages: return manage_vf_pages(run);
        case Opcode::QueryFeatures: return query_features(run);
        case Opcode::UploadContext: return upload_context(run);
        case Opcode::AllocateLocalAddress: return allocate_local_address(run);
        case Opcode::ManageFunctionTable: return manage_function_table(run);
        case Opcode::CreateCeq:
        case Opcode::DestroyCeq: return manage_ceq(run);
        case Opcode::CreateAeq:
        case Opcode::DestroyAeq: return manage_aeq(run);
        case Opcode::CreateAddressVector:
        case Opcode::ModifyAddressVector:
        case Opcode::DestroyAddressVector: return manage_address_vector(run);
        case Opcode::UpdateSegments: return update_segments(run);
        case Opcode::QueryFpm: return query_fpm(run);
        case Opcode::CommitFpm: return commit_fpm(run);
        case Opcode::Flush: return flush_qp(run);
        case Opcode::ManagePort: return manage_port(run);
        case Opcode::Nop: return Error::None;
        case Opcode::ManageQuadHash: return manage_quad_hash(run);
        case Opcode::CreateMulticastGroup:
        case Opcode::ModifyMulticastGroup:
        case Opcode::DestroyMulticastGroup: return manage_multicast_group(run);
        case Opcode::SuspendQp:
        case Opcode::ResumeQp: return suspend_or_resume(run);
        case Opcode::StaticPagesAllocated: return check_static_pages(run);
        case Opcode::SetProfile: return set_profile(run);
        default: return Error::UnknownOpcode;
    }
}

void account(const Run& run) {
    const Opcode opcode = run.opcode();
    if ((opcode == Opcode::CreateCq || opcode == Opcode::DestroyCq) &&
        run[cqp::CqCommand::id] == raw(cqp::kControlCq)) {
        run.control.has_cq = opcode == Opcode::CreateCq;
    }
    u32& objects = run.control.resources.objects;
    switch (opcode) {
        case Opcode::CreateQp:
        case Opcode::CreateCq:
        case Opcode::CreateSrq:
        case Opcode::CreateCeq:
        case Opcode::CreateAeq:
        case Opcode::AllocateStag:
        case Opcode::RegisterRegion:
        case Opcode::RegisterShared: ++objects; break;
        case Opcode::DestroyQp:
        case Opcode::DestroyCq:
        case Opcode::DestroySrq:
        case Opcode::DestroyCeq:
        case Opcode::DestroyAeq:
        case Opcode::DeallocateStag: objects -= objects > 0 ? 1 : 0; break;
        default: break;
    }
}

}  // namespace stormsim::microcode::i40iw_control
