#include "support/files.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string>
#include <system_error>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_new(const fs::path& path, std::span<const std::byte> bytes) {
  const File file(std::fopen(path.string().c_str(), "wbx"));
  bool written = file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                 std::fflush(file.get()) == 0;
#if __has_include(<unistd.h>)
  written = written && fsync(fileno(file.get())) == 0;
#endif
  return written ? std::error_code() : last_error();
}

}  // namespace

std::vector<std::byte> read_file(const fs::path& path, std::size_t at_most) {
  std::vector<std::byte> bytes(at_most);
  const File file(std::fopen(path.string().c_str(), "rb"));
  if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw fs::filesystem_error("cannot read", path, last_error());
  }
  return bytes;
}

void replace_file(const fs::path& path, std::span<const std::byte> bytes) {
  const fs::path target = fs::weakly_canonical(path);  // a link keeps pointing at the file
  std::error_code ignored;
  const fs::file_status old = fs::status(target, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    const auto cause = fs::is_directory(old) ? std::errc::is_a_directory : std::errc::not_supported;
    throw fs::filesystem_error("cannot write", path, std::make_error_code(cause));
  }
  const fs::path draft =
      target.parent_path() / (".hornbeam-" + std::to_string(std::random_device()()));
  std::error_code error = write_new(draft, bytes);
  if (!error && fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, target, error);
  if (!error) return;
  if (error != std::errc::file_exists) fs::remove(draft, ignored);
  throw fs::filesystem_error("cannot write", path, error);
}

}  // namespace hornbeam
