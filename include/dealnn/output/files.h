// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace dealnn
{
/// The contents of files by their names. Empty contents remove an earlier run's file.
using Files = std::map<std::string, std::string>;

/// Throws unless files could be written to the folder. It changes nothing.
void require_writable(const std::filesystem::path &folder);

/// Writes all files under temporary names and only then renames them, so that a failure leaves earlier ones
/// whole.
void write_files(const std::filesystem::path &folder, const Files &files);

/// Renames a file, if there is one, to the first free name among name-1.ext, name-2.ext and so on.
void set_aside(const std::filesystem::path &file);
} // namespace dealnn
