#pragma once

// The kernel's side of a device file that a program has open.

#include <cerrno>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "models/io/file.h"

namespace stormsim::exec {

/// The command fails in the program, with this errno.
class CommandError : public std::system_error {
  public:
    explicit CommandError(int error) : std::system_error(error, std::generic_category()) {}
};

inline void refuse_unless(bool holds, int error = EINVAL) {
    if (!holds) {
        throw CommandError(error);
    }
}

/// Records on which a program can wait. We keep the reading end too, so as to withdraw some.
class EventQueue {
  public:
    EventQueue();

    /// To hand to the program.
    [[nodiscard]] int reading_end() const { return reading_->descriptor(); }
    [[nodiscard]] ino_t inode() const;
    /// Whether a program's descriptor is this queue's.
    [[nodiscard]] bool is(pid_t program, int descriptor) const;

    /// False if the program has left so many unread that there is no room.
    template <class Record>
    bool push(const Record& record) {
        return push_bytes(&record, sizeof record);
    }
    /// Removes the unread records that start with this word, and counts them.
    u32 withdraw(u64 subject, std::size_t record_bytes);

  private:
    bool push_bytes(const void* record, std::size_t bytes);

    std::unique_ptr<File> reading_;
    std::unique_ptr<File> writing_;
};

/// What a program wrote, which is read from the front, and the answer.
class Command {
  public:
    explicit Command(std::span<const u8> bytes) : rest_(bytes) {}

    template <class Part>
    Part take() {
        refuse_unless(rest_.size() >= sizeof(Part));
        return take_or_zeros<Part>();
    }
    /// For a structure that older libraries send shorter.
    template <class Part>
    Part take_or_zeros() {
        Part part{};
        const std::size_t bytes = lesser(sizeof part, rest_.size());
        std::memcpy(&part, rest_.data(), bytes);
        rest_ = rest_.subspan(bytes);
        return part;
    }
    /// Adds to the answer.
    template <class Part>
    void give(const Part& part) {
        const auto* const bytes = reinterpret_cast<const u8*>(&part);
        answer.insert(answer.end(), bytes, bytes + sizeof part);
    }

    u64 response = 0;      ///< Where the program wants the answer
    std::size_t room = 0;  ///< For it there
    std::vector<u8> answer;
    int descriptor = -1;  ///< One to hand over; its number in the program goes to the answer's start

  private:
    std::span<const u8> rest_;
};

struct Client {
    pid_t pid = 0;
    std::shared_ptr<const File> memory;
};

/// Its functions run in a thread of host software, one at a time, and may wait.
class DeviceFile {
  public:
    virtual ~DeviceFile() = default;

    /// What stands for the file in the program.
    [[nodiscard]] virtual int descriptor() const = 0;
    /// Throws CommandError, or VerbsError for EINVAL.
    virtual void execute(Command& command) = 0;
    /// A store to the file's mapping.
    virtual void ring(u64 /*offset*/, std::span<const u8> /*bytes*/) {}
    /// Whether the latest store began or continued a burst that a processor would finish within nanoseconds.
    [[nodiscard]] virtual bool is_in_burst() const { return false; }
    /// The program has closed it, or has ended. Frees what it left.
    virtual void release() = 0;
};

}  // namespace stormsim::exec
