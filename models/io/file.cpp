#include "models/io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace stormsim {

File::File(const std::filesystem::path& path, int flags)
    : File(open(path.c_str(), flags | O_CLOEXEC, 0666), path.string()) {}

File::File(int descriptor, std::string name) : name_(std::move(name)), descriptor_(descriptor) {
    if (descriptor_ < 0) {
        fail("open");
    }
}

File::~File() { close(descriptor_); }

void File::fail(const char* action) const {
    throw std::system_error(errno, std::generic_category(), std::string("cannot ") + action + " " + name_);
}

u64 File::size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) {
        fail("read");
    }
    return status.st_size;
}

std::string File::read(u64 offset, u64 length) const {
    std::string bytes(length, '\0');
    for (u64 done = 0; done < bytes.size();) {
        const ssize_t count =
            pread(descriptor_, &bytes[done], length - done, static_cast<off_t>(offset + done));
        if (count < 0) {
            fail("read");
        }
        if (count == 0) {
            bytes.resize(done);
        }
        done += count;
    }
    return bytes;
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
        if (count < 0) {
            fail("write");
        }
        bytes.remove_prefix(count);
    }
}

void File::append(std::string_view bytes) const {
    const u64 before = size();
    try {
        write(bytes);
    } catch (const std::system_error&) {
        truncate(before);
        throw;
    }
}

void File::truncate(u64 size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
        fail("write");
    }
}

void File::sync() const {
    if (fdatasync(descriptor_) != 0) {
        fail("write");
    }
}

// Some cluster file systems have no locks, which is no reason to refuse them.
bool File::try_lock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void store_file(const std::filesystem::path& path, std::string_view contents) {
    const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(contents);
    file.sync();
}

std::filesystem::path make_unique_folder(const std::filesystem::path& prefix) {
    std::string name = prefix.string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), "cannot make " + name);
    }
    return name;
}

}  // namespace stormsim
