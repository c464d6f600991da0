// Whole files. Failures are std::filesystem::filesystem_error, naming the path given.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace hornbeam {

/// Reads `head` bytes, then more, up to the total that `wanted` works out from those. The file is
/// opened once, so it may be a pipe or be replaced meanwhile. Memory grows only as bytes arrive.
std::vector<std::byte> read_file(
    const std::filesystem::path& path, std::size_t head,
    const std::function<std::size_t(std::span<const std::byte>)>& wanted);

/// Writes beside the file and then renames, so that it holds either the old bytes or the new.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace hornbeam
