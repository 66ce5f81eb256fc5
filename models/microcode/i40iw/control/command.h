#pragma once

// What the control queue's commands share. A command is a function that is called at each of its stages,
// until it returns other than kWaits. A request that fails ends the command without another call.

#include "models/microcode/xstorm/commands.h"

namespace stormsim::microcode::i40iw_control {

namespace cqp = i40iw::cqp;
namespace fpm = i40iw::fpm;
using cqp::Error;
using cqp::Opcode;
using Stage = ControlStage;

inline constexpr Error kWaits{0xffff};

constexpr Error error_of(CommandResult result) {
    if (result == CommandResult::Success) {
        return Error::None;
    }
    return result == CommandResult::WrongState ? Error::WrongState : Error::BadParameter;
}

/// One stage of the command in hand.
class Run {
  public:
    Run(I40iwControl& queue, const void* reply, Step& own_step)
        : control(queue), command(queue.command), step(own_step), reply_(reply) {}

    [[nodiscard]] Stage stage() const { return control.stage; }
    [[nodiscard]] const u8* wqe() const { return bytes_in(command.wqe); }
    [[nodiscard]] u8* buffer() const { return bytes_in(command.buffer); }
    [[nodiscard]] Opcode opcode() const { return static_cast<Opcode>(cqp::Command::opcode.get(wqe())); }
    [[nodiscard]] bool is_pf() const { return step.object().function == FunctionId{}; }
    [[nodiscard]] u32 own_id() const { return cqp::hmc_function_id(step.object().function); }
    [[nodiscard]] u32 count(fpm::Type type) const { return control.resources.counts[raw(type)]; }

    /// A field of the command.
    template <class Field>
    auto operator[](Field field) const {
        return field.get(wqe());
    }
    template <class Field>
    [[nodiscard]] bool has(Field field) const {
        return field.get(wqe()) != 0;
    }

    /// What the last request brought: bytes, an object, a KeyContext or StreamUploaded.
    template <class Reply>
    [[nodiscard]] const Reply& reply() const {
        return *static_cast<const Reply*>(reply_);
    }
    [[nodiscard]] const u8* reply_bytes() const { return &reply<u8>(); }

    Error wait(Stage next) const {
        control.stage = next;
        return kWaits;
    }

    Error read_host(HostAddress address, u32 bytes, Stage next) const {
        step.send(ReadHost{.address = address, .bytes = bytes});
        return wait(next);
    }

    /// Also the way to learn that an object is in range and has backing.
    Error read_object(hmc::Object type, u32 index, Stage next) const {
        step.send(ReadHmc{.index = index, .type = type, .count = 1});
        return wait(next);
    }

    Error store_object(hmc::Object type, u32 index, const void* object, Stage next) const;
    template <class Entry>
    Error store(u32 index, const Entry& entry) const {
        return store_object(Entry::kObject, index, &entry, Stage::Last);
    }

    /// `bytes` is a multiple of eight.
    void write_host(HostAddress address, const void* words, u32 bytes) const;

    /// For a request to another storm.
    [[nodiscard]] commands::Target target(u32 index) const { return {index, echo()}; }
    [[nodiscard]] Echo echo() const { return control.echo; }
    /// Waits for the answer to a request, unless that was refused at once.
    Error await(CommandResult started, Stage next = Stage::Last) const {
        return started == CommandResult::Success ? wait(next) : error_of(started);
    }
    template <class Body>
    Error ask(ObjectType type, u32 index, const Body& body, Stage next = Stage::Last) const {
        return await(commands::pass_on(true, type, index, body, step), next);
    }

    I40iwControl& control;
    ControlCommand& command;
    Step& step;

  private:
    const void* reply_;
};

/// dispatch.cpp
Error advance(const Run& run);
/// Keeps what the function knows of its objects, after a command that has succeeded.
void account(const Run& run);

// private_memory.cpp
Error query_fpm(const Run& run);
Error commit_fpm(const Run& run);
Error check_static_pages(const Run& run);
void apply_commit(const u8* buffer, FunctionResources& resources, Step& step);

// segments.cpp
Error update_segments(const Run& run);
Error manage_vf_pages(const Run& run);
void apply_segments(const ChangeFunction& order, FunctionResources& resources, Step& step);

// functions.cpp
Error manage_function_table(const Run& run);
Error set_profile(const Run& run);
/// Refused while a VF is in the function table, or if the PF has committed more than its new share.
Error change_profile(const Run& run, cqp::Profile profile, u32 vfs);
Error query_features(const Run& run);
/// Whether the PF may name this HMC function, or a VF.
bool may_name(const Run& run, u32 hmc_function);
u32 qps_for(const I40iwControl& pf, bool is_vf);
Error order_change(const Run& run, u32 hmc_function, const ChangeFunction& order, Stage next);

// queue_commands.cpp
Error manage_cq(const Run& run);
Error manage_srq(const Run& run);
Error manage_ceq(const Run& run);
Error manage_aeq(const Run& run);

// stag_commands.cpp
Error create_stag(const Run& run);
Error register_shared(const Run& run);
Error query_stag(const Run& run);
Error deallocate_stag(const Run& run);

// table_commands.cpp
Error allocate_local_address(const Run& run);
Error manage_local_address(const Run& run);
Error manage_arp(const Run& run);
Error manage_port(const Run& run);
Error manage_quad_hash(const Run& run);
Error manage_address_vector(const Run& run);
Error manage_multicast_group(const Run& run);

// qp_commands.cpp
Error create_qp(const Run& run);
Error modify_qp(const Run& run);
Error destroy_qp(const Run& run);
Error flush_qp(const Run& run);
Error suspend_or_resume(const Run& run);
Error upload_context(const Run& run);
/// Its stages are Answer and LowStore.
Error store_image(const Run& run);
/// The parts of a QP's rings behind the HMC.
void place_spill_rings(const Run& run, u32 qp, QpSettings& settings);

// connection_commands.cpp. The image is in the buffer
/// Ends the QP's use of its local address.
void release_address(const Run& run);
Error move_to_rts(const Run& run);
Error move_to_terminate(const Run& run);

}  // namespace stormsim::microcode::i40iw_control
