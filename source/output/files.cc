// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/files.h>

#include <unistd.h>

#include <cstring>
#include <format>
#include <fstream>

namespace dealnn
{
namespace fs = std::filesystem;

void require_writable(const fs::path &folder)
{
  fs::path existing = fs::absolute(folder.empty() ? "." : folder);
  std::error_code ignored;
  while (!fs::exists(existing, ignored) && existing.has_relative_path())
    existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored) || access(existing.c_str(), W_OK | X_OK) != 0)
    throw std::runtime_error(std::format("cannot write to '{}': '{}' is not a folder that may be written",
                                         folder.string(), existing.string()));
}

void set_aside(const fs::path &file)
{
  for (int number = 1; fs::exists(file); ++number)
    if (const fs::path other = file.parent_path() / std::format("{}-{}{}", file.stem().string(), number,
                                                                file.extension().string());
        !fs::exists(other))
      fs::rename(file, other);
}

void write_files(const fs::path &folder, const Files &files)
{
  require_writable(folder);
  if (!folder.empty())
    fs::create_directories(folder);
  const auto temporary = [&](const std::string &name)
  { return folder / std::format(".{}.{}.tmp", name, getpid()); };
  for (const auto &[name, contents] : files)
  {
    std::ofstream stream(temporary(name), std::ios::binary);
    stream << contents;
    stream.close();
    if (stream && !fs::is_directory(folder / name))
      continue;
    const std::string cause = std::strerror(stream ? EISDIR : errno);
    std::error_code ignored;
    for (const auto &file : files)
      fs::remove(temporary(file.first), ignored);
    throw std::runtime_error(std::format("cannot write '{}': {}", (folder / name).string(), cause));
  }
  for (const auto &file : files)
  {
    fs::rename(temporary(file.first), folder / file.first);
    if (file.second.empty())
      fs::remove(folder / file.first);
  }
}
} // namespace dealnn
