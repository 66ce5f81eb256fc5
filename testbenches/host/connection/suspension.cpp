// Stopping a live connection, taking its context from the chip, and giving it back.

#include "testbenches/host/connection/manager.h"

namespace stormsim {
namespace {

/// Host memory for one command.
class ContextMemory {
  public:
    ContextMemory(DriverMemory& memory, u32 bytes) : memory_(memory), buffer_{memory.map(bytes)} {}
    ContextMemory(const ContextMemory&) = delete;
    ContextMemory& operator=(const ContextMemory&) = delete;
    ~ContextMemory() { memory_.unmap(buffer_.address); }

    [[nodiscard]] const ContextBuffer& buffer() const { return buffer_; }

  private:
    DriverMemory& memory_;
    ContextBuffer buffer_;
};

}  // namespace

ConnectionManager::Connection& ConnectionManager::offloaded_connection(QpNumber qp) {
    require(core_.device.offloads(), "this personality cannot suspend a connection or upload its context");
    return connection_in(Stage::Established, qp, "the QP has no connection");
}

void ConnectionManager::suspend(QpNumber qp) {
    Connection& connection = offloaded_connection(qp);
    const u64 handle = connection.handle;
    connection.suspended = false;
    core_.commands.execute(HostCommand::SuspendStream, index_of(qp));
    core_.wait_for(kForever, [&] {
        const Connection* const same = find(handle);
        require(same != nullptr && (same->suspended || same->tcp), "the connection has ended");
        return same->suspended;
    });
}

std::vector<u8> ConnectionManager::upload_context(QpNumber qp) {
    const u32 index = offloaded_connection(qp).index();
    std::vector<u8> context(core_.device.context_bytes());
    const ContextMemory memory(core_.memory, core_.device.context_bytes());
    core_.commands.execute(HostCommand::UploadStream, index, memory.buffer());
    core_.memory.load(memory.buffer().address, context);
    return context;
}

void ConnectionManager::reload_context(QpNumber qp, std::span<const u8> context) {
    const u32 index = offloaded_connection(qp).index();
    require(context.size() == core_.device.context_bytes(), "that is not the size of a context");
    const ContextMemory memory(core_.memory, core_.device.context_bytes());
    core_.memory.store(memory.buffer().address, context);
    core_.commands.execute(HostCommand::ReloadStream, index, memory.buffer());
}

void ConnectionManager::resume(QpNumber qp) {
    core_.commands.execute(HostCommand::ResumeStream, offloaded_connection(qp).index());
}

}  // namespace stormsim
