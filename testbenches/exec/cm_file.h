#pragma once

#include "testbenches/exec/cm_switchboard.h"

namespace stormsim::exec {

/// An open /dev/infiniband/rdma_cm: the commands of <rdma/rdma_user_cm.h>, for RC QPs and IP addresses.
class CmFile final : public DeviceFile {
  public:
    CmFile(Switchboard& switchboard, Client client) : switchboard_(switchboard), client_(std::move(client)) {}

    [[nodiscard]] int descriptor() const override { return channel_.tokens().reading_end(); }
    void execute(Command& command) override;
    void release() override;

  private:
    CmId& own_id(u32 handle);

    void create_id(Command& command);
    void destroy_id(Command& command);
    void migrate_id(Command& command);
    void resolve_address(const rdma_ucm_resolve_ip& request);
    static void resolve_route(CmId& id);
    void query_route(Command& command);
    void give_qp_attributes(Command& command);
    void accept(const rdma_ucm_accept& request);
    void reject(const rdma_ucm_reject& request);
    void notify(const rdma_ucm_notify& request);
    void set_option(const rdma_ucm_set_option& request);

    Switchboard& switchboard_;
    Client client_;
    CmChannel channel_;
};

}  // namespace stormsim::exec
