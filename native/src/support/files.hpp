// Whole files. Failures are std::filesystem::filesystem_error, naming the path given.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace hornbeam {

std::vector<std::byte> read_file(const std::filesystem::path& path, std::size_t at_most);

/// Writes beside the file and then renames, so that it holds either the old bytes or the new.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace hornbeam
