#pragma once

#include <rdma/ib_user_verbs.h>

#include "testbenches/exec/cm_switchboard.h"

namespace stormsim::exec {

/// An open /dev/infiniband/uverbsN: the commands of <rdma/ib_user_verbs.h>, and the objects that they made.
/// An object's handle is its number in the driver, and only the file that made it knows it.
class VerbsFile final : public DeviceFile {
  public:
    VerbsFile(Nics& nics, Switchboard& switchboard, Nic& nic, const Client& client)
        : nics_(nics),
          switchboard_(switchboard),
          nic_(nic),
          client_(client),
          provider_(make_provider(nic, client)) {}

    [[nodiscard]] int descriptor() const override { return stand_in_.reading_end(); }
    void execute(Command& command) override;
    void ring(u64 offset, std::span<const u8> bytes) override;
    [[nodiscard]] bool is_in_burst() const override { return burst_end_ > 0; }
    void release() override;

  private:
    /// What every object with asynchronous events has.
    struct Object {
        u64 user_handle = 0;
        u32 events = 0;  ///< That were queued for the program
        Ranges memory;
    };

    struct Cq : Object {
        std::shared_ptr<EventQueue> channel;
        u32 notifications = 0;
    };

    struct Srq : Object {
        ib_uverbs_query_srq_resp attributes{};
        PdNumber pd{};
    };

    struct Qp : Object {
        std::unique_ptr<ib_uverbs_query_qp_resp> attributes;  ///< As last set. Its type cannot be a member's
        QpType type{};
        PdNumber pd{};
        bool is_new = true;  ///< The driver's new QP is in Init, where the verbs' is in Reset
    };

    struct Region {
        std::unique_ptr<ClientRange> memory;
        PdNumber pd{};
    };

    template <class Number, class Record>
    static Record& find(std::map<Number, Record>& table, u32 handle) {
        const auto found = table.find(static_cast<Number>(handle));
        refuse_unless(found != table.end());
        return found->second;
    }

    /// Takes a command's common part, which says where its answer goes.
    template <class Part>
    static Part take_asking(Command& command) {
        const auto part = command.take<Part>();
        command.response = part.response;
        return part;
    }

    std::function<void(u32)> event_sink(Object& object);
    /// Withdraws the events that the program has not read, and returns how many it has.
    u32 events_reported(const Object& object);
    [[nodiscard]] PdNumber own_pd(u32 handle) const;

    void get_context(Command& command);
    void query_device(Command& command) const;
    void query_port(Command& command) const;
    void allocate_pd(Command& command);
    void free_pd(u32 handle);
    void register_region(Command& command);
    void deregister_region(u32 handle);
    void create_channel(Command& command);
    void create_cq(Command& command);
    ib_uverbs_destroy_cq_resp destroy_cq(u32 handle);
    void create_srq(Command& command);
    void modify_srq(Command& command);
    u32 destroy_srq(u32 handle);

    void create_qp(Command& command);
    void modify_qp(Command& command);
    void modify_qp_extended(Command& command);
    void modify_roce_qp(QpNumber number, Qp& qp, const ib_uverbs_modify_qp& request);
    void modify_iwarp_qp(QpNumber number, const ib_uverbs_modify_qp& request);
    void query_qp(Command& command);
    void resolve_address(Command& command);
    u32 destroy_qp(u32 handle);

    Nics& nics_;
    Switchboard& switchboard_;
    Nic& nic_;
    Client client_;
    std::unique_ptr<Provider> provider_;
    u64 burst_end_ = 0;
    EventQueue stand_in_;
    EventQueue asynchronous_;
    std::vector<std::shared_ptr<EventQueue>> channels_;
    std::size_t channels_in_use_ = 0;  ///< When we last looked
    std::set<PdNumber> pds_;
    std::map<Key, Region> regions_;
    std::map<CqNumber, Cq> cqs_;
    std::map<SrqNumber, Srq> srqs_;
    std::map<QpNumber, Qp> qps_;
    bool awaits_peers_ = true;  ///< Until that has once been in vain
};

/// The rights that a QP's or a region's ibv_access_flags give.
Access access_of(u32 flags);

}  // namespace stormsim::exec
