#include "testbenches/trace/line_file.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstring>
#include <system_error>

#include "models/base/input_error.h"
#include "models/io/regular_file.h"

namespace stormsim {
namespace {

constexpr std::size_t kChunkBytes = 1U << 17U;
constexpr int kCompressionLevel = 1;
constexpr int kLargestWindowLog = 27;

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, Bytes longest)
    : path_(path), longest_(longest), file_(nullptr, std::fclose), zstd_(nullptr, ZSTD_freeDCtx) {
    require_regular_file(path);
    file_.reset(std::fopen(path.c_str(), "rbe"));
    if (!file_) {
        throw InputError(fmt::format("{}: cannot read the file: {}", path.string(),
                                     std::generic_category().message(errno)));
    }
    file_bytes_ = std::filesystem::file_size(path);
    text_.resize(longest.count() + 1 + kChunkBytes + kPadding);
    u32 magic = 0;
    if (std::fread(&magic, sizeof magic, 1, file_.get()) == 1 &&
        (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)) {
        zstd_.reset(ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
        packed_.resize(kChunkBytes);
    }
    std::rewind(file_.get());
}

std::size_t LineReader::read_file(char* into, std::size_t bytes) {
    const std::size_t count = std::fread(into, 1, bytes, file_.get());
    if (std::ferror(file_.get()) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + path_.string());
    }
    read_bytes_ += count;
    return count;
}

bool LineReader::fill() {
    std::memmove(text_.data(), text_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    if (!zstd_) {
        const std::size_t count = read_file(text_.data() + end_, kChunkBytes);
        end_ += count;
        return count > 0;
    }
    for (;;) {
        ZSTD_inBuffer in{packed_.data(), packed_end_, packed_start_};
        ZSTD_outBuffer out{text_.data() + end_, kChunkBytes, 0};
        if (const std::size_t code = ZSTD_decompressStream(zstd_.get(), &out, &in); ZSTD_isError(code) != 0) {
            if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge) {
                throw InputError(fmt::format(
                    "{}: zstd's window is larger than the limit of {}MiB; compress the file without --long",
                    path_.string(), 1U << (kLargestWindowLog - 20U)));
            }
            throw InputError(fmt::format("{}: the compressed data is damaged after line {}: {}",
                                         path_.string(), number_, ZSTD_getErrorName(code)));
        }
        packed_start_ = in.pos;
        end_ += out.pos;
        if (out.pos > 0) {
            return true;
        }
        if (packed_start_ == packed_end_) {
            packed_start_ = 0;
            packed_end_ = read_file(packed_.data(), packed_.size());
            if (packed_end_ == 0) {
                return false;
            }
        }
    }
}

std::optional<std::string_view> LineReader::next() {
    for (;;) {
        const std::string_view held(text_.data() + start_, end_ - start_);
        const std::string_view line = held.substr(0, held.find('\n'));
        if (line.size() > longest_.count()) {
            throw InputError(fmt::format(
                "{}:{}: the line is longer than the limit of {} bytes{}", path_.string(), number_ + 1,
                longest_.count(), line.find('\r') < longest_.count() ? "; a CR alone ends no line" : ""));
        }
        terminated_ = line.size() < held.size();
        if (terminated_) {
            start_ += line.size() + 1;
            ++number_;
            return line;
        }
        if (!fill()) {
            if (end_ == 0) {
                return std::nullopt;
            }
            ++number_;
            start_ = end_;
            return std::string_view(text_.data(), end_);
        }
    }
}

double LineReader::fraction() const {
    return file_bytes_ == 0 ? 1 : static_cast<double>(read_bytes_) / static_cast<double>(file_bytes_);
}

LineWriter::LineWriter(const std::filesystem::path& path)
    : name_(path), file_(std::fopen(path.c_str(), "wbe"), std::fclose), zstd_(nullptr, ZSTD_freeCCtx) {
    if (!file_) {
        fail();
    }
    if (path.extension() == ".zst") {
        zstd_.reset(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
        // Payload recurs at a greater distance than this level would look back by itself.
        ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_windowLog, 22);
        ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
        packed_.resize(ZSTD_CStreamOutSize());
    }
}

LineWriter::LineWriter(int descriptor)
    : name_("the output"), file_(fdopen(dup(descriptor), "w"), std::fclose), zstd_(nullptr, ZSTD_freeCCtx) {
    if (!file_) {
        fail();
    }
}

void LineWriter::write(std::string_view text) {
    if (zstd_) {
        compress(text, ZSTD_e_continue);
    } else {
        put(text);
    }
}

void LineWriter::flush() {
    if (zstd_) {
        compress({}, ZSTD_e_flush);
    }
    if (std::fflush(file_.get()) != 0) {
        fail();
    }
}

void LineWriter::close() {
    if (zstd_) {
        compress({}, ZSTD_e_end);
    }
    if (std::fclose(file_.release()) != 0) {
        fail();
    }
}

void LineWriter::compress(std::string_view text, int directive) {
    ZSTD_inBuffer in{text.data(), text.size(), 0};
    for (bool more = true; more;) {
        ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
        const std::size_t left =
            ZSTD_compressStream2(zstd_.get(), &out, &in, static_cast<ZSTD_EndDirective>(directive));
        if (ZSTD_isError(left) != 0) {
            throw std::runtime_error(fmt::format("cannot compress {}: {}", name_, ZSTD_getErrorName(left)));
        }
        put({packed_.data(), out.pos});
        more = directive != ZSTD_e_continue ? left > 0 : in.pos < in.size;
    }
}

void LineWriter::put(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
        fail();
    }
}

void LineWriter::fail() const {
    throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
}

}  // namespace stormsim
