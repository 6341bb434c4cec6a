// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/output/vtu.h>

#include <deal.II/base/data_out_base.h>
#include <deal.II/base/mpi.h>

#include <boost/serialization/string.hpp>

namespace dealnn
{
namespace
{
constexpr double wanted_points = 40000;

template<int dim>
Files write(const std::string &name, const Domain &domain, const Domain &shown, const Topology &elements,
            const ColumnSource &source, const double detail)
{
  const auto n = static_cast<Index>(elements.elements.size());
  const Index first = own_share(n).first;
  const int n_subdivisions =
      std::clamp(static_cast<int>(std::pow(detail * wanted_points / static_cast<double>(n), 1. / dim)) - 1, 1,
                 dim == 1 ? 256 : 64);
  const auto per_patch = static_cast<Index>(std::pow(n_subdivisions + 1, dim));
  std::vector<dealii::DataOutBase::Patch<dim, dim>> patches(own_share(n).second - first);
  std::vector<std::string> names;
  std::vector<std::tuple<unsigned int, unsigned int, std::string,
                         dealii::DataComponentInterpretation::DataComponentInterpretation>>
      vectors;

  Points one(domain.box().centre().transpose(), {shown.region_of(0)});
  one.x.leftCols(dim) = shown.mesh()->cells[0].map(Grid(dim, Array::Constant(1, 0.5)));
  for (const auto &[label, values] : source(one))
  {
    if (values.cols() > 1)
      vectors.emplace_back(names.size(), names.size() + values.cols() - 1, label,
                           dealii::DataComponentInterpretation::component_is_part_of_vector);
    names.insert(names.end(), values.cols(), label);
  }

  std::vector<std::vector<Index>> groups;
  std::map<int, std::size_t> open_groups;
  for (Index element = first; element < own_share(n).second; ++element)
  {
    const auto [open, is_new] =
        open_groups.emplace(shown.region_of(elements.elements[element].cell), groups.size());
    if (is_new || per_patch * groups[open->second].size() > 4096)
      groups.resize((open->second = groups.size()) + 1);
    groups[open->second].push_back(element);
  }
  for_each_index(static_cast<Index>(groups.size()),
                 [&](const Index g)
                 {
                   const auto n_own = static_cast<Index>(groups[g].size());
                   Points points(domain.box().centre().transpose().replicate(n_own * per_patch, 1),
                                 {shown.region_of(elements.elements[groups[g][0]].cell)});
                   for (Index i = 0; i < n_own; ++i)
                   {
                     // Just inside, so that what jumps between elements takes this one's value.
                     const Patch &patch = elements.elements[groups[g][i]];
                     points.x.block(i * per_patch, 0, per_patch, dim) = shown.mesh()->cells[patch.cell].map(
                         patch.grid(dim, Array::LinSpaced(n_subdivisions + 1, 1e-9, 1 - 1e-9)));
                   }
                   Columns columns = source(points);

                   columns.emplace_back("", points.x.leftCols(dim));
                   Matrix all(points.size(), 0);
                   for (const auto &column : columns)
                   {
                     all.conservativeResize(Eigen::NoChange, all.cols() + column.second.cols());
                     all.rightCols(column.second.cols()) = column.second;
                   }
                   for (Index i = 0; i < n_own; ++i)
                   {
                     auto &patch = patches[groups[g][i] - first];
                     patch.n_subdivisions = n_subdivisions;
                     patch.patch_index = groups[g][i] - first;
                     patch.reference_cell = dealii::ReferenceCells::get_hypercube<dim>();
                     patch.points_are_available = true;
                     patch.data.reinit(all.cols(), per_patch);
                     Eigen::MatrixXf::Map(&patch.data(0, 0), per_patch, all.cols()) =
                         all.middleRows(i * per_patch, per_patch).cast<float>();
                   }
                 });

  dealii::DataOutBase::VtkFlags flags;
  flags.print_date_and_time = false;
  flags.compression_level = dealii::DataOutBase::VtkFlags::best_speed;
  std::ostringstream stream;
  dealii::DataOutBase::write_vtu(patches, names, vectors, flags, stream);
  // An empty file removes the other kind, so that users cannot open an earlier run's.
  if (n_ranks() == 1)
    return {{name + ".vtu", stream.str()}, {name + ".pvtu", ""}};

  Files files{{name + ".vtu", ""}};
  std::vector<std::string> pieces;
  for (std::string &piece : dealii::Utilities::MPI::gather(communicator(), stream.str()))
    files[pieces.emplace_back(std::format("{}.{}.vtu", name, pieces.size()))] = std::move(piece);
  std::ostringstream record;
  dealii::DataOutBase::write_pvtu_record(record, pieces, names, vectors, flags);
  files[name + ".pvtu"] = record.str();
  return files;
}
} // namespace

std::string vtu_name(const std::string &name)
{
  return name + (n_ranks() == 1 ? ".vtu" : ".pvtu");
}

Files vtu_files(const std::string &name, const Domain &domain, const Topology *elements,
                const ColumnSource &source, const double detail)
{
  if (domain.mesh() == nullptr)
  {
    const Geometry plane(*domain.shape(), 2);
    return write<2>(name, domain, Domain(plane), *plane.mesh->topology, source, detail);
  }
  const Topology &topology = elements != nullptr ? *elements : *domain.mesh()->topology;
  return (domain.dimension() == 1 ? write<1> : (domain.dimension() == 2 ? write<2> : write<3>))(
      name, domain, domain, topology, source, detail);
}

ColumnSource scalar_columns(const Field &network, const Field *reference, const Field *indicator)
{
  return [&network, reference, indicator](const Points &points)
  {
    Columns columns{{"network", network.evaluate(points, Channels::value)}};
    if (reference != nullptr)
    {
      columns.emplace_back("reference", reference->evaluate(points, Channels::value));
      columns.emplace_back("difference", columns[0].second - columns[1].second);
    }
    if (indicator != nullptr)
      columns.emplace_back("error_indicator", indicator->evaluate(points, Channels::value));
    return columns;
  };
}
} // namespace dealnn
