// SPDX-License-Identifier: LGPL-2.1-or-later

#include "vtu_grid.h"

#include <deal.II/base/utilities.h>

#include <zlib.h>

namespace dealnn
{
namespace
{
constexpr const char *vtk_opening = R"(<?xml version="1.0"?>
<VTKFile type="{}" version="0.1" byte_order="LittleEndian" compressor="vtkZLibDataCompressor">
)";

std::string encoded(const auto &numbers)
{
  const uLong size = numbers.size() * sizeof(*numbers.data());
  uLongf packed_size = compressBound(size);
  std::vector<unsigned char> packed(packed_size), header(16);
  if (compress2(packed.data(), &packed_size, reinterpret_cast<const Bytef *>(numbers.data()), size,
                Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(packed_size);
  const std::array<std::uint32_t, 4> one_block{1, static_cast<std::uint32_t>(size),
                                               static_cast<std::uint32_t>(size),
                                               static_cast<std::uint32_t>(packed_size)};
  std::memcpy(header.data(), one_block.data(), header.size());
  return dealii::Utilities::encode_base64(header) + dealii::Utilities::encode_base64(packed);
}

/// Vectors always have three components.
std::string attributes(const std::string &name, const bool is_vector)
{
  return std::format(R"(type="Float64" Name="{}"{})", name, is_vector ? R"( NumberOfComponents="3")" : "");
}

std::string data_array(const std::string &of_array, const auto &numbers)
{
  return std::format("<DataArray {} format=\"binary\">\n{}\n</DataArray>\n", of_array, encoded(numbers));
}

std::string column_array(const std::string &name, const Matrix &values, const bool is_vector)
{
  Matrix by_point = Matrix::Zero(is_vector ? 3 : 1, values.rows());
  by_point.topRows(values.cols()) = values.transpose();
  return data_array(attributes(name, is_vector), by_point);
}
} // namespace

std::string vtu_text(const VtuGrid &grid)
{
  const Index n_cells = grid.connectivity.cols();
  const auto per_cell = static_cast<int>(grid.connectivity.rows());
  std::string text = std::format(vtk_opening, "UnstructuredGrid");
  text += std::format("<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n",
                      grid.x.rows(), n_cells);
  text += column_array("Points", grid.x, true) + "</Points>\n<Cells>\n";
  text += data_array(R"(type="Int32" Name="connectivity")", grid.connectivity);
  text += data_array(
      R"(type="Int32" Name="offsets")",
      Eigen::VectorXi::NullaryExpr(n_cells, [&](const Index i) { return per_cell * static_cast<int>(i + 1); })
          .eval());
  text +=
      data_array(R"(type="UInt8" Name="types")", std::vector(n_cells, grid.type)) + "</Cells>\n<PointData>\n";
  for (const auto &[name, values] : grid.columns)
    text += column_array(name, values, values.cols() > 1);
  return text + "</PointData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
}

std::string pvtu_text(const Columns &columns, const std::vector<std::string> &pieces)
{
  std::string text =
      std::format(vtk_opening, "PUnstructuredGrid") + "<PUnstructuredGrid GhostLevel=\"0\">\n<PPointData>\n";
  for (const auto &[name, values] : columns)
    text += std::format("<PDataArray {}/>\n", attributes(name, values.cols() > 1));
  text += std::format("</PPointData>\n<PPoints>\n<PDataArray {}/>\n</PPoints>\n", attributes("Points", true));
  for (const std::string &piece : pieces)
    text += std::format("<Piece Source=\"{}\"/>\n", piece);
  return text + "</PUnstructuredGrid>\n</VTKFile>\n";
}
} // namespace dealnn
